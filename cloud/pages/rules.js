// The team's rules on the board, and their editor.

import { element, part } from "./common.js";
import { call } from "./feed.js";

/** @typedef {import("./feed.js").Rule} Rule */

const LISTS = /** @type {const} */ (["any", "all", "none"]);
const editor = part("editor", HTMLDialogElement);
const remove = part("delete", HTMLElement);
const fault = part("fault", HTMLElement);
/** @type {Rule | undefined} */
let edited;
/** @type {Rule[]} */
let saved = [];

/** @param {string} id */
function field(id) {
  return part(id, HTMLInputElement);
}

/** @param {Rule} rule */
function place({ near, metres }) {
  return near ? `${near.latitude}, ${near.longitude}, ${metres}` : "";
}

/** @param {Rule | undefined} rule */
function open(rule) {
  edited = rule;
  field("name").value = rule?.name ?? "";
  for (const list of LISTS) field(list).value = rule?.[list].join(", ") ?? "";
  field("near").value = rule ? place(rule) : "";
  Object.assign(remove, { hidden: !rule, textContent: "Delete", className: "" });
  fault.textContent = "";
  editor.showModal();
}

/** @returns {Rule} */
function typed() {
  const items = (/** @type {string} */ id) =>
    field(id)
      .value.split(/[,;]/)
      .map((word) => word.trim())
      .filter(Boolean);
  const numbers = items("near").map(Number);
  if (numbers.length && (numbers.length !== 3 || !numbers.every(Number.isFinite))) {
    throw new Error("Give the place as three numbers, such as 33.64, -117.84, 500.");
  }
  const [latitude = 0, longitude = 0, metres = 0] = numbers;
  const near = numbers.length ? { latitude, longitude } : null;
  return { name: field("name").value.trim(), any: items("any"), all: items("all"), none: items("none"), near, metres };
}

async function save() {
  const rule = typed();
  const isRenamed = rule.name.toLowerCase() !== edited?.name;
  if (isRenamed && saved.some((other) => other.name === rule.name.toLowerCase())) {
    throw new Error("Another rule has this name.");
  }
  const rules = await call("PutRule", rule);
  return edited && isRenamed ? call("DeleteRule", { name: edited.name }) : rules;
}

/** @param {Rule[]} rules */
export function showRules(rules) {
  saved = rules;
  const item = (/** @type {Rule} */ rule) => {
    const words = LISTS.filter((list) => rule[list].length).map((list) => `${list} of ${rule[list].join(", ")}`);
    if (rule.near) words.push(`within ${rule.metres} m of ${rule.near.latitude}, ${rule.near.longitude}`);
    const about = element("p", { className: "faint" }, words.join("; ") || "every shot");
    const button = element("button", { ariaLabel: `Edit ${rule.name}`, onclick: () => open(rule) }, "Edit");
    return element(
      "li",
      { className: "row" },
      element("div", { className: "grow" }, element("h3", {}, rule.name), about),
      button,
    );
  };
  const none = element("li", { className: "faint" }, "With no rule, every shot is shown.");
  part("rules", HTMLElement).replaceChildren(...(rules.length ? rules.map(item) : [none]));
}

/** @param {(rules: Rule[]) => void} changed */
export function editRules(changed) {
  const finish = async (/** @type {Promise<{rules: Rule[]}>} */ work) => {
    try {
      changed((await work).rules);
      editor.close();
      part("new-rule", HTMLElement).focus();
    } catch (error) {
      fault.textContent = error instanceof Error ? error.message : "";
    }
  };
  part("new-rule", HTMLElement).addEventListener("click", () => open(undefined));
  remove.addEventListener("click", (event) => {
    if (remove.className === "") Object.assign(remove, { textContent: "Delete for all?", className: "bad" });
    else if (event.detail < 2) finish(call("DeleteRule", { name: edited?.name }));
  });
  part("rule", HTMLFormElement).addEventListener("submit", (event) => {
    event.preventDefault();
    finish(save());
  });
}
