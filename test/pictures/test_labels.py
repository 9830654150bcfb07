import json

import pytest
from support.exports import NAMES, boxes, coco, export, put

from lkcat.errors import InputError
from lkcat.pictures.files import open_picture
from lkcat.pictures.labels.export import TESTING, TRAINING, read_scenes

SPLITS = {"train": [0, 1], "valid": [2]}
WITH_SPLITS = ["roboflow coco", "cvat coco", "ultralytics", "roboflow yolo", "cvat yolo"]


def read(source, splits=TRAINING):
    return {
        int(scene.path.stem): ([label.name for label in scene.labels], scene.boxes(open_picture(scene.path)))
        for scene in read_scenes(source, splits)
    }


def expected(*seeds):
    return {seed: (NAMES, boxes(seed)) for seed in seeds}


@pytest.mark.parametrize("tool", [*WITH_SPLITS, "label studio", "labelimg"])
def test_each_tools_export_gives_the_same_boxes_and_its_own_splits(tool, tmp_path):
    folder = export(tmp_path / "my test data", tool, SPLITS)
    put(folder / "notes.json", '{"categories": [{"id": 0, "name": "cup"}], "info": {}}')
    put(folder / "__MACOSX" / "._0.txt", b"\xff")
    trained, tested = ([0, 1], [2]) if tool in WITH_SPLITS else ([0, 1, 2], [0, 1, 2])
    assert (read(folder), read(folder, TESTING)) == (expected(*trained), expected(*tested))


@pytest.mark.parametrize(
    ("tool", "part"),
    [
        ("roboflow coco", "valid"),
        ("roboflow coco", "valid/_annotations.coco.json"),
        ("cvat coco", "annotations/instances_valid.json"),
        ("roboflow yolo", "valid"),
    ],
)
def test_one_split_can_be_named(tool, part, tmp_path):
    assert read(export(tmp_path, tool, SPLITS) / part) == expected(2)


def test_a_folder_of_categories_with_stray_files_has_no_labels(tmp_path):
    for name, content in {"cup/0.jpg": 0, "cup/0.txt": "a cup", "meta.json": "{]", "my.yaml": "a: ["}.items():
        put(tmp_path / name, content)
    assert read_scenes(tmp_path, TRAINING) is None


def test_a_picture_without_a_label_file_shows_nothing(tmp_path):
    (export(tmp_path, "labelimg", SPLITS) / "1.txt").unlink()
    assert read(tmp_path)[1] == ([], [])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("0 0.5 0.5 0.1", "a class and four numbers"),
        ("0 320 240 50 50", "shares of the picture"),
        ("0 0,5 0,5 0,2 0,2", "decimal points"),
        ("2 0.5 0.5 0.1 0.1", "no class 2"),
        ("cup 0.5 0.5 0.1 0.1", "'cup'"),
        ("0 nan 0.5 0.1 0.1", "shares of the picture"),
    ],
)
def test_a_wrong_yolo_line_is_named(line, cause, tmp_path):
    put(export(tmp_path, "labelimg", SPLITS) / "1.txt", f"\n{line}")
    with pytest.raises(InputError, match=rf"1\.txt, line 2: .*{cause}"):
        read(tmp_path)


def test_labels_beside_their_pictures_are_not_passed_over_for_an_empty_list_of_names(tmp_path):
    put(export(tmp_path, "labelimg", SPLITS) / "classes.txt", "")
    with pytest.raises(InputError, match="has YOLO labels, but no"):
        read(tmp_path)


def test_yolo_needs_one_list_of_names(tmp_path):
    put(export(tmp_path, "ultralytics", SPLITS) / "classes.txt", "cat\ndog")
    with pytest.raises(InputError, match="list different classes"):
        read(tmp_path)
    assert read(tmp_path / "data.yaml") == expected(0, 1)
    for name in ("classes.txt", "data.yaml"):
        (tmp_path / name).unlink()
    with pytest.raises(InputError, match=r"no data\.yaml or classes\.txt"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:-40], "not valid JSON"),
        (lambda text: "", "not valid JSON"),
        (lambda text: text.replace("red cup", " "), r"labels\.json: a category needs a name"),
        (lambda text: text.replace('"bbox"', '"box"'), r"annotations\.0\.bbox"),
        (lambda text: text.replace('"category_id": 2', '"category_id": 9'), r"annotations\.1 names"),
        (lambda text: text.replace(".jpg", ".png"), "1 of the pictures .* such as '0.png'"),
        (lambda text: text.replace('"width": 640, "height": 480', '"width": 480, "height": 640'), "upright"),
    ],
)
def test_a_wrong_coco_file_is_named(change, cause, tmp_path):
    put(tmp_path / "0.jpg", 0)
    put(tmp_path / "labels.json", change(coco([0])))
    with pytest.raises(InputError, match=cause):
        read(tmp_path)


def test_coco_pictures_of_one_name_are_told_apart_by_their_folders(tmp_path):
    for folder, seed in (("a", 1), ("b", 0)):
        put(tmp_path / folder / "0.jpg", seed)
    put(tmp_path / "labels.json", json.dumps(json.loads(coco([0], "b/")), indent=1).encode("utf-16"))
    assert read_scenes(tmp_path, TRAINING)[0].path == tmp_path / "b/0.jpg"
    put(tmp_path / "labels.json", coco([0]))
    with pytest.raises(InputError, match="which may be"):
        read(tmp_path)
