import type { Completion, CompletionSource } from "@codemirror/autocomplete";
import { call } from "../api/client";
import type { Field, SqlFunction } from "../api/types";
import { keywords, settings, windows } from "./language";

let functions: Promise<SqlFunction[]> | undefined;

/** Asks for the functions once, or again after a failure. */
function loadFunctions(): Promise<SqlFunction[]> {
  functions ??= call("get", "/api/v1/weir/functions").then(
    (answer) => answer.functions,
    () => {
      functions = undefined;
      return [];
    },
  );
  return functions;
}

/** Completes the fields that have been seen, then functions, then keywords. */
export function completeWith(fields: () => Field[]): CompletionSource {
  return async (context) => {
    const word = context.matchBefore(/[A-Za-z_\u00a0-\uffff][\w.\u00a0-\uffff]*/);
    const line = context.state.doc.lineAt(context.pos);
    const before = line.text.slice(0, context.pos - line.from);
    const isInString = before.split("'").length % 2 === 0;
    const isAlias = /\bAS\s+\w*$/i.test(before);
    if (isInString || isAlias || before.includes("--") || (!word && !context.explicit)) {
      return null;
    }
    const options: Completion[] = [
      ...fields().map((field) => ({
        label: field.name,
        detail: field.types.join(" | "),
        info: field.example,
        type: "property",
        boost: 2,
      })),
      ...(await loadFunctions()).map((f) => ({
        label: f.name,
        detail: `(${f.arguments})`,
        info: f.description,
        type: "function",
        boost: 1,
      })),
      ...windows.map((label) => ({ label, type: "function" })),
      ...[...keywords, ...settings].map((label) => ({ label, type: "keyword" })),
    ];
    // In a join, a field follows the name of its stream and a dot.
    const isPath = fields().some((field) => field.name.startsWith(`${word?.text.split(".")[0]}.`));
    const skipped = word && !isPath ? word.text.lastIndexOf(".") + 1 : 0;
    return { from: (word?.from ?? context.pos) + skipped, options, validFor: /^\w*$/ };
  };
}
