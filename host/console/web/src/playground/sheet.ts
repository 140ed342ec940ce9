import type { Trial } from "../api/types";
import { stringify } from "../lib/json";
import { Store } from "../lib/store";
import { simulate } from "./simulate";

/** What the playground tries. */
export interface Sheet {
  sql: string;
  dialect?: Trial["dialect"];
  rows: string;
  /** What the clock reads at first. */
  start?: string;
  /** The time between two rows, unless they are a transcript. */
  interval: string;
  flush: boolean;
  /** The title of the recipe that it began as. */
  recipe?: string;
}

export interface Shape {
  devices: number;
  rows: number;
  /** The rows that arrive out of order, in percent. */
  disorder: number;
}

export const firstShape: Shape = { devices: 2, rows: 40, disorder: 20 };

export function simulatedRows({ devices, rows, disorder }: Shape): string {
  const start = Date.UTC(2026, 0, 1, 8);
  const readings = simulate({
    devices,
    rows,
    disorder: disorder / 100,
    start,
    interval: 1000,
    fields: { temperature: [15, 35] },
  });
  return readings.map((row) => stringify({ ...row, ts: new Date(row.ts).toISOString().replace(".000", "") })).join("\n");
}

/** It is kept while the reader visits other pages. */
export const sheet = new Store<Sheet>({
  sql: `SELECT deviceId, count(*) AS readings,
       round(avg(temperature), 1) AS mean
FROM stream
GROUP BY deviceId, TumblingWindow('10s')
WITH (TIMESTAMP = 'ts', MAXOUTOFORDERNESS = '3s')`,
  rows: simulatedRows(firstShape),
  interval: "1s",
  flush: true,
});

export function changeSheet(changes: Partial<Sheet>): void {
  sheet.set({ ...sheet.value, ...changes });
}
