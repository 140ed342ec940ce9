import type { Definition, Field, Part, Row, Step, Trial } from "../api/types";
import { asText, isObject, tryParse } from "../lib/json";
import { simulate } from "../playground/simulate";
import { partsOf, settingOf, simulator } from "./definition";

/** Gives a trial what it needs of a node's configuration. A table is empty unless its rows are in the definition. */
export function queryOf(node: Part): Pick<Trial, "sql" | "dialect" | "tables" | "functions" | "batch"> {
  const declared = settingOf(node, "tables");
  const tables = (Array.isArray(declared) ? declared : []).filter(isObject);
  const functions = settingOf(node, "functions");
  const rowsOf = (rows: unknown): Row[] => (Array.isArray(rows) ? rows : []);
  return {
    sql: String(settingOf(node, "sql") ?? ""),
    dialect: String(settingOf(node, "dialect")).toLowerCase() === "ekuiper" ? "ekuiper" : undefined,
    tables: tables.length > 0 ? Object.fromEntries(tables.map((table) => [String(table.name), rowsOf(table.rows)])) : undefined,
    functions: isObject(functions) ? (functions as Trial["functions"]) : undefined,
    batch: settingOf(node, "mode") === "batch",
  };
}

const start = Math.floor(Date.now() / 60_000) * 60_000;

/** Makes up rows like those of the simulator that feeds a node, if one does. */
export function simulatedSteps(definition: Definition, node: Part): Step[] {
  const feeds = (source: Part) => source.routers?.some((router) => String(router.to?.path).endsWith(`:${node.id}`));
  const source = partsOf(definition, "endpoints").find((endpoint) => endpoint.type === simulator && feeds(endpoint));
  if (!source) {
    return [];
  }
  const given = settingOf(source, "rows");
  const fields = settingOf(source, "fields");
  const rows: unknown[] =
    Array.isArray(given) && given.length > 0
      ? given.map((row) => (typeof row === "string" ? (tryParse(row) ?? row) : row))
      : simulate({
          devices: Number(settingOf(source, "devices")) || 10,
          rows: 60,
          start,
          interval: 500,
          disorder: 0,
          fields: isObject(fields) && Object.keys(fields).length > 0 ? fields : { temperature: [15, 35], humidity: [30, 70] },
        });
  return rows.map((row, i) => ({ row, at: new Date(start + 500 * i).toISOString() }));
}

/** Lists the fields at the top of the first row, for a node that has seen none. */
export function fieldsOf(steps: Step[]): Field[] {
  const row = steps[0]?.row;
  return Object.entries(isObject(row) ? row : {}).map(([name, value]) => ({ name, types: [], example: asText(value) }));
}
