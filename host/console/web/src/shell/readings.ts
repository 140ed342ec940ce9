import { call } from "../api/client";
import type { ChainStatus, NodeStatus, Overview } from "../api/types";
import { sum } from "../lib/format";
import { Store } from "../lib/store";

/** The latest answers about all chains, the oldest first. Rates are the differences between them. */
export const readings = new Store<Overview[]>([]);

const kept = 60;
/** A rate is the mean over this many readings, so that a window's bursts do not make it flicker. */
const smoothing = 10;

let asked = 0;
let answered = 0;

export async function refresh(signal?: AbortSignal): Promise<void> {
  asked += 1;
  const turn = asked;
  const overview = await call("get", "/api/v1/weir/chains", { signal });
  if (turn > answered) {
    answered = turn;
    readings.set([...readings.value.slice(1 - kept), overview]);
  }
}

type Counter = (chain: ChainStatus) => number | undefined;

/** Gives the rise of a counter in a second, at each reading that has one before it. */
export function ratesOf(id: string, counter: Counter): number[] {
  const points = readings.value.flatMap((overview) => {
    const chain = overview.chains.find((c) => c.id === id);
    const total = chain && counter(chain);
    return total === undefined ? [] : [{ total, seconds: Date.parse(overview.time) / 1000 }];
  });
  return points.flatMap((point, i) => {
    const earlier = points[Math.max(0, i - smoothing)] ?? point;
    const seconds = point.seconds - earlier.seconds;
    return seconds > 0 ? [Math.max(0, point.total - earlier.total) / seconds] : [];
  });
}

export function nodeRate(chain: ChainStatus, node: NodeStatus, side: "in" | "out"): number | undefined {
  if (node[side] === undefined || chain.state !== "running") {
    return undefined;
  }
  return ratesOf(chain.id, (c) => c.nodes.find((n) => n.id === node.id && n.role === node.role)?.[side]).at(-1);
}

/** Counts what has entered a chain, at the first nodes that keep a count. */
export const entered: Counter = (chain) => sum(outermost(chain, "to", "from").map((node) => node.in));

/** Counts what has left a chain, at the last nodes that keep a count. */
export const left: Counter = (chain) => sum(outermost(chain, "from", "to").map((node) => node.out));

/** Finds the nodes with a count from which no other such node is reached, along the connections or against them. */
function outermost(chain: ChainStatus, near: "from" | "to", far: "from" | "to"): NodeStatus[] {
  const counted = chain.nodes.filter((node) => node.in !== undefined);
  const inner = chain.connections.filter((c) => !c.chain);
  return counted.filter((node) => {
    const reached = new Set([node.id]);
    for (const id of reached) {
      for (const connection of inner.filter((c) => c[near] === id)) {
        reached.add(connection[far]);
      }
    }
    return !counted.some((other) => other.id !== node.id && reached.has(other.id));
  });
}
