"""A replay for the terminal."""

from __future__ import annotations

from lkcat.workflows.replay.job import Summary

SHOWN_STRETCHES = 8


def replay_text(summary: Summary) -> str:
    lines = [f"{summary.bag}: {summary.counts}"]
    for category, stretches in summary.timeline.stretches.items():
        times = ", ".join(f"{s.start:.2f}-{s.end:.2f} s" for s in stretches[:SHOWN_STRETCHES])
        more = f" and {len(stretches) - SHOWN_STRETCHES} more times" * (len(stretches) > SHOWN_STRETCHES)
        lines.append(f"  {category} in {sum(s.seen for s in stretches)} frames: {times}{more}")
    if not summary.timeline.stretches:
        lines.append("  nothing recognised")
    if (unsearched := sum(s.seen for s in summary.timeline.centre_only)) == summary.timeline.frames:
        lines.append("  only the centre crop was examined; --objects looks everywhere")
    elif unsearched:
        lines.append(f"  in {unsearched} frames only the centre crop was examined")
    for answer in summary.answers:
        outcome = answer.outcome
        line = f"  fetch {answer.request.query!r} ended at {answer.seconds:.2f} s: {outcome['message']}"
        if outcome["has_pose"]:
            centre = ", ".join(f"{value:.3f}" for value in outcome["pose"]["position"])
            line += f"; its centre is [{centre}] in {outcome['pose_frame']!r}"
        if way := outcome.get("approach"):
            line += "; stand at [{:.2f}, {:.2f}] with yaw {:.2f}".format(*way["position"][:2], way["yaw"])
        lines.append(line)
    lines += [f"  {'pass' if v.passed else 'FAIL'}  {v.name}: {v.detail}" for v in summary.verdicts]
    return "\n".join(lines)
