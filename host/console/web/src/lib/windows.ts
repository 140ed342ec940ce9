import type { Row } from "../api/types";

/** The bounds of a time window, in milliseconds since 1970. */
export interface Bounds {
  start: number;
  end: number;
}

/** Reads a result's window_id, which has its window's bounds in nanoseconds. */
export function windowOf(row: Row): Bounds | undefined {
  const [, start, end] = typeof row.window_id === "string" ? (row.window_id.match(/^(\d{13})\d{6}_(\d{13})\d{6}$/) ?? []) : [];
  return start && end ? { start: Number(start), end: Number(end) } : undefined;
}

/** Writes a window for people to read, with the date if it is longer than an hour. The end repeats no date. */
export function describeWindow({ start, end }: Bounds, timeZone?: string): string {
  const fractionalSecondDigits = start % 1000 || end % 1000 ? 3 : undefined;
  const time = { timeZone, hour: "2-digit", minute: "2-digit", second: "2-digit", fractionalSecondDigits } as const;
  const write = (at: number) =>
    new Date(at).toLocaleString("sv", end - start > 3_600_000 ? { timeZone } : time).replace(",", ".");
  const from = write(start);
  const date = from.match(/^\S+ /)?.[0] ?? "";
  return `${from} – ${write(end).replace(date, "")}`;
}
