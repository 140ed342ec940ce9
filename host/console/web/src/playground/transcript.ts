// A transcript is the cookbook's way to write steps, one on a line:
//
//   in [stream] {"a": 1}    a row
//   wait 1m                 the clock moves on
//   at 2026-01-01T00:00:00Z the clock moves on to this time
//   meta {"topic": "a/b"}   the metadata of the next row
//   flush                   open windows give their results
import type { Step, Trial } from "../api/types";
import { t } from "../i18n";
import { isObject, stringify, tryParse } from "../lib/json";

const stepLine = /^(in|wait|at|meta|flush)(?:\s+(.*))?$/;

export function isTranscript(text: string): boolean {
  return stepLine.test(text.trimStart().split("\n", 1)[0]?.trim() ?? "");
}

export function writeTranscript(steps: Step[]): string {
  const lines = steps.flatMap((step) => [
    step.at && `at    ${step.at}`,
    step.meta && Object.keys(step.meta).length > 0 && `meta  ${stringify(step.meta)}`,
    step.row !== undefined && `in    ${step.stream ? `${step.stream} ` : ""}${stringify(step.row)}`,
    step.wait && `wait  ${step.wait}`,
    step.flush && "flush",
  ]);
  return lines.filter(Boolean).join("\n");
}

/** Makes the input of a trial from a transcript, or from rows as text. It throws if a transcript has a wrong line. */
export function inputOf(text: string): Pick<Trial, "steps" | "text"> {
  if (!isTranscript(text)) {
    return { text };
  }
  const steps: Step[] = [];
  let next: Step = {};
  for (const [index, line] of text.split("\n").entries()) {
    const [, verb, rest = ""] = line.trim().match(stepLine) ?? [];
    const meta = verb === "meta" ? tryParse(rest) : undefined;
    if (verb === "at") {
      next.at = rest;
    } else if (isObject(meta)) {
      next.meta = meta as Step["meta"];
    } else if (verb === "in" || verb === "wait" || verb === "flush") {
      steps.push({ ...next, ...stepOf(verb, rest) });
      next = {};
    } else if (line.trim() !== "") {
      throw new Error(t("Line {line} of the rows is not a step, such as: wait 1m", { line: index + 1 }));
    }
  }
  if (next.at) {
    steps.push({ at: next.at, wait: "0s" });
  }
  return { steps };
}

function stepOf(verb: "in" | "wait" | "flush", rest: string): Step {
  if (verb === "wait") {
    return { wait: rest };
  }
  if (verb === "flush") {
    return { flush: true };
  }
  const [, stream, row = rest] = rest.match(/^([^\s{["]+)\s+(\{.*)$/) ?? [];
  return { stream, row: tryParse(row) ?? row };
}
