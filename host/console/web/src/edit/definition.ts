// Changes to a chain's definition. Each returns a new one, and keeps every key that it does not know.
import type { Connection, Definition, Part } from "../api/types";
import { isObject, type JsonObject } from "../lib/json";

export type List = "endpoints" | "nodes";

export const simulator = "endpoint/streamSimulator";
const transform = "x/streamTransform";
const aggregator = "x/streamAggregator";
const join = "x/streamJoin";

const firstQuery = `SELECT deviceId, round(avg(temperature), 1) AS temperature
FROM stream
GROUP BY deviceId, TumblingWindow('10s')`;

export const isSql = (part: Part) => [transform, aggregator, join].includes(part.type);

/** Whether a type of node writes to something outside the chain: Weir's sinks, and then RuleGo's. */
export function isSink(type: string): boolean {
  return (
    /^x\/stream(To[A-Z]|Into$|Publish$)/.test(type) ||
    ["restApiCall", "mqttClient", "dbClient", "sendEmail", "log"].includes(type)
  );
}

/** The relation by which a node's results leave it. */
const resultsOf = (type: string) => (type === aggregator || type === join ? "stream_event" : "Success");

export const partsOf = (definition: Definition, list: List) => definition.metadata[list] ?? [];

/** Finds how an object spells a key. RuleGo reads a configuration's keys in any case. */
export function keyIn(object: JsonObject, name: string): string {
  return Object.keys(object).find((key) => key.toLowerCase() === name.toLowerCase()) ?? name;
}

export function settingOf(part: Part, name: string): unknown {
  const configuration = part.configuration ?? {};
  return configuration[keyIn(configuration, name)];
}

/** Sets a key, or removes it if the value is undefined. */
export function withKey(object: JsonObject, name: string, value: unknown): JsonObject {
  const key = keyIn(object, name);
  const changed = { ...object, [key]: value };
  if (value === undefined) {
    delete changed[key];
  }
  return changed;
}

/** Whether a value has the shape that the forms rely on. The server checks the rest. */
export function isDefinition(value: unknown): value is Definition {
  if (!isObject(value) || !isObject(value.ruleChain) || !isObject(value.metadata)) {
    return false;
  }
  const isListOf = (list: unknown, test: (item: JsonObject) => boolean) =>
    list == null || (Array.isArray(list) && list.every((item) => isObject(item) && test(item)));
  const isPart = (part: JsonObject) => typeof part.type === "string" && isListOf(part.routers, () => true);
  const { endpoints, nodes, connections } = value.metadata;
  return isListOf(endpoints, isPart) && isListOf(nodes, isPart) && isListOf(connections, () => true);
}

export function unusedId(stem: string, taken: (string | undefined)[]): string {
  let id = stem;
  for (let n = 2; taken.includes(id); n++) {
    id = `${stem}-${n}`;
  }
  return id;
}

export function newRule(id: string, sql = firstQuery, dialect?: string | null): Definition {
  const nodes = [{ id: "query", type: aggregator, configuration: dialect ? { sql, dialect } : { sql } }];
  return addSource({ ruleChain: { id, name: "", root: true }, metadata: { endpoints: [], nodes, connections: [] } });
}

function withMetadata(definition: Definition, changes: Definition["metadata"]): Definition {
  return { ...definition, metadata: { ...definition.metadata, ...changes } };
}

function idsOf(definition: Definition): (string | undefined)[] {
  return [...partsOf(definition, "endpoints"), ...partsOf(definition, "nodes")].map((part) => part.id);
}

export function withPart(definition: Definition, list: List, index: number, part: Part): Definition {
  return withMetadata(definition, { [list]: partsOf(definition, list).with(index, part) });
}

/** Changes a chain's id, and the routers that lead into it. */
export function withId(definition: Definition, id: string): Definition {
  const prefix = `${definition.ruleChain.id}:`;
  const endpoints = partsOf(definition, "endpoints").map((endpoint) => ({
    ...endpoint,
    routers: endpoint.routers?.map((router) =>
      router.to?.path?.startsWith(prefix)
        ? { ...router, to: { ...router.to, path: `${id}:${router.to.path.slice(prefix.length)}` } }
        : router,
    ),
  }));
  return { ...withMetadata(definition, { endpoints }), ruleChain: { ...definition.ruleChain, id } };
}

/** Adds simulated devices, which feed the chain's first node. */
export function addSource(definition: Definition): Definition {
  const first = partsOf(definition, "nodes")[definition.metadata.firstNodeIndex ?? 0];
  const router = { from: { path: "*" }, to: { path: `${definition.ruleChain.id}:${first?.id ?? ""}` } };
  const configuration = { rate: 10, devices: 4, fields: { temperature: [15, 35], humidity: [30, 70] } };
  const source = { id: unusedId("source", idsOf(definition)), type: simulator, configuration, routers: [router] };
  const endpoints = [...partsOf(definition, "endpoints"), source];
  return { ...withMetadata(definition, { endpoints }), ruleChain: { ...definition.ruleChain, root: true } };
}

/** Adds a sink for the results of a node. */
export function addSink(definition: Definition, feeder: Part, type: string): Definition {
  const id = unusedId("sink", idsOf(definition));
  const connection = { fromId: feeder.id ?? "", toId: id, type: resultsOf(feeder.type) };
  return withMetadata(definition, {
    nodes: [...partsOf(definition, "nodes"), { id, type, configuration: {} }],
    connections: [...(definition.metadata.connections ?? []), connection],
  });
}

export function withoutPart(definition: Definition, list: List, index: number): Definition {
  const parts = partsOf(definition, list);
  const changes: Definition["metadata"] = { [list]: parts.toSpliced(index, 1) };
  if (list === "nodes") {
    const id = parts[index]?.id;
    const first = definition.metadata.firstNodeIndex ?? 0;
    changes.connections = definition.metadata.connections?.filter((c) => c.fromId !== id && c.toId !== id);
    if (first > index) {
      changes.firstNodeIndex = first - 1;
    }
  }
  return withMetadata(definition, changes);
}

/** Gives SQL nodes the types that their queries need, by their ids, and keeps their results connected. */
export function withTypes(definition: Definition, needed: Record<string, string>): Definition {
  let changed = definition;
  for (const [index, node] of partsOf(definition, "nodes").entries()) {
    const type = needed[node.id ?? ""];
    const canRunIt = type === node.type || (type === join && node.type === aggregator);
    if (typeof type !== "string" || !isSql(node) || canRunIt) {
      continue;
    }
    const move = (c: Connection) =>
      c.fromId === node.id && c.type === resultsOf(node.type) ? { ...c, type: resultsOf(type) } : c;
    changed = withMetadata(withPart(changed, "nodes", index, { ...node, type }), {
      connections: changed.metadata.connections?.map(move),
    });
  }
  return changed;
}
