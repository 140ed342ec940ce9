import type { Row } from "../api/types";
import { asText } from "../lib/json";
import { columnsOf } from "../ui/table";

/** Rows as they were at a time, in milliseconds. */
export interface Sample {
  time: number;
  rows: Row[];
}

export const mostSeries = 8;
const mostSamples = 2000;
const longestSpan = 10 * 60_000;
/** Samples that are closer than this many milliseconds share a place on the time axis. */
const resolution = 100;

export function addSamples(samples: Sample[], added: Sample[]): Sample[] {
  const all = [...samples, ...added.filter((sample) => sample.rows.length > 0)];
  const start = (all.at(-1)?.time ?? 0) - longestSpan;
  return all.filter((sample) => sample.time >= start).slice(-mostSamples);
}

/** Sorts the columns into those that can be plotted, the likeliest first, and those that can name a line. */
export function candidatesOf(samples: Sample[]): { values: string[]; names: string[]; likelyName: string } {
  const rows = samples.slice(-20).flatMap((sample) => sample.rows.slice(0, 20));
  const columns = columnsOf(rows).filter((name) => name !== "window_id" && !rows.some((row) => isTime(row[name])));
  const having = (test: (value: unknown) => boolean) => columns.filter((name) => rows.some((row) => test(row[name])));
  const fractions = having((value) => typeof value === "number" && !Number.isInteger(value));
  const numbers = having((value) => typeof value === "number");
  const flags = having((value) => typeof value === "boolean");
  return {
    values: [...new Set([...fractions, ...numbers.toReversed(), ...flags])],
    names: columns.filter((name) => !fractions.includes(name)),
    likelyName: having((value) => typeof value === "string")[0] ?? "",
  };
}

/** Guesses whether a value is a time: a date as text, or a count of milliseconds or less since 1970. */
function isTime(value: unknown): boolean {
  if (typeof value === "string") {
    return /^\d{4}-\d\d-\d\d[T ]\d\d:/.test(value);
  }
  return typeof value === "bigint" || (typeof value === "number" && value > 1e12);
}

/** Makes a line of the column `value` for each of the first values of the column `name`. Times are in seconds. */
export function seriesOf(samples: Sample[], value: string, name: string) {
  const lines = new Map<string, Map<number, number>>();
  let isCut = false;
  for (const sample of samples) {
    const time = (Math.round(sample.time / resolution) * resolution) / 1000;
    for (const row of sample.rows) {
      const y = row[value];
      const label = name ? asText(row[name]) : value;
      if (typeof y !== "number" && typeof y !== "boolean") {
        continue;
      }
      if (!lines.has(label) && lines.size === mostSeries) {
        isCut = true;
        continue;
      }
      const line = lines.get(label) ?? new Map<number, number>();
      lines.set(label, line);
      // Of a key's open windows, the first is the oldest and so the fullest.
      if (!line.has(time)) {
        line.set(time, Number(y));
      }
    }
  }
  const labels = [...lines.keys()].sort();
  const times = [...new Set([...lines.values()].flatMap((line) => [...line.keys()]))].sort((a, b) => a - b);
  return { labels, times, values: labels.map((label) => times.map((time) => lines.get(label)?.get(time) ?? null)), isCut };
}
