// Whatever comes from the robot or the user goes into the page as text, never as markup.

export const $ = (id) => document.getElementById(id);
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function setStatus(node, text, ok) {
  setText(node, text);
  node.classList.toggle("ok", ok === true);
  node.classList.toggle("failed", ok === false);
}
