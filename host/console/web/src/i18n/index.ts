import { savedStore } from "../lib/store";
import { chinese } from "./chinese";

export const language = savedStore("localStorage", "weir.language", navigator.language.startsWith("zh") ? "zh" : "en");

/** A text in English. The compiler refuses one that has no translation. */
export type Text = keyof typeof chinese;

/** Gives a text in the reader's language, with values in the place of its {names}. */
export function t(text: Text, values: Record<string, string | number> = {}): string {
  const template = language.value === "zh" ? chinese[text] : text;
  return template.replace(/\{(\w+)\}/g, (whole, name) => String(values[name] ?? whole));
}
