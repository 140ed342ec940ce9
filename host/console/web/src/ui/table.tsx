import type { ComponentChildren } from "preact";
import type { Row } from "../api/types";
import { t } from "../i18n";
import { count } from "../lib/format";
import { asText } from "../lib/json";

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

/** Shows rows of data. classOf gives the class of the row at a place. */
export function RowsTable({ rows, classOf }: { rows: Row[]; classOf?: (place: number) => string | undefined }) {
  const shown = rows.slice(0, mostRows);
  const columns = columnsOf(shown).map((name) => ({ name, align: shown.some((row) => isNumber(row[name])) ? "number" : "" }));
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
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > mostRows && <p class="footnote">{t("Only the first {n} rows are shown.", { n: count(mostRows) })}</p>}
    </div>
  );
}
