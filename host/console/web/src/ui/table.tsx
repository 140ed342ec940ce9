import type { ComponentChildren } from "preact";
import type { Row } from "../api/types";
import { t } from "../i18n";
import { count } from "../lib/format";
import { asText } from "../lib/json";
import { type Bounds, describeWindow, windowOf } from "../lib/windows";

/** A table that scrolls under its head. */
export function Table({ head, children }: { head: string[]; children: ComponentChildren }) {
  return (
    <div class="scroll">
      <table>
        <thead>
          <tr>
            {head.map((name) => (
              <th key={name}>{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

export function columnsOf(rows: Row[]): string[] {
  return [...new Set(rows.flatMap(Object.keys))];
}

const mostRows = 200;

function isNumber(value: unknown): boolean {
  return typeof value === "number" || typeof value === "bigint";
}

/** Weir adds these to a window's results. They are shown as one column that people can read. */
const windowColumns = ["window_id", "timestamp"];

function isOfWindow(row: Row): boolean {
  return windowOf(row) !== undefined && String(row.window_id).endsWith(`_${row.timestamp}`);
}

function WindowCell({ row, bounds, timeZone }: { row: Row; bounds?: Bounds; timeZone?: string }) {
  const exact = isOfWindow(row) ? windowColumns.map((name) => `${name}: ${row[name]}`).join("\n") : undefined;
  return (
    <td class="number muted" title={exact}>
      {bounds && describeWindow(bounds, timeZone)}
    </td>
  );
}

interface Props {
  rows: Row[];
  /** Gives the class of the row at a place. */
  classOf?: (place: number) => string | undefined;
  /** The window of each row, where the rows do not name it themselves. */
  windows?: (Bounds | undefined)[];
  /** That of the windows' times. By default the browser's. */
  timeZone?: string;
}

export function RowsTable({ rows, classOf, windows, timeZone }: Props) {
  const shown = rows.slice(0, mostRows);
  const hasWindowColumns = shown.every(isOfWindow);
  const bounds = hasWindowColumns ? shown.map(windowOf) : (windows ?? []);
  const hasWindows = bounds.some(Boolean);
  const names = columnsOf(shown).filter((name) => !hasWindowColumns || !windowColumns.includes(name));
  const columns = names.map((name) => ({ name, align: shown.some((row) => isNumber(row[name])) ? "number" : "" }));
  return (
    <div class="scroll">
      <table class="data">
        <thead>
          <tr>
            {columns.map(({ name, align }) => (
              <th key={name} class={align}>
                {name}
              </th>
            ))}
            <th class="number">{hasWindows && `${t("Window")} ${timeZone ?? ""}`}</th>
          </tr>
        </thead>
        <tbody>
          {shown.map((row, place) => (
            <tr key={place} class={classOf?.(place)}>
              {columns.map(({ name, align }) => (
                <td key={name} class={row[name] === null ? `${align} muted` : align}>
                  {Object.hasOwn(row, name) && asText(row[name])}
                </td>
              ))}
              {hasWindows ? <WindowCell row={row} bounds={bounds[place]} timeZone={timeZone} /> : <td />}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > mostRows && <p class="footnote">{t("Only the first {n} rows are shown.", { n: count(mostRows) })}</p>}
    </div>
  );
}
