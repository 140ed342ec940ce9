import type { ChainStatus, NodeStatus } from "../api/types";

export const boxWidth = 208;
export const boxHeight = 84;
const columnGap = 116;
const rowGap = 18;

export interface Box {
  key: string;
  /** The node, or else the id of another chain that this one sends to. */
  content: NodeStatus | string;
  x: number;
  y: number;
}

export interface Edge {
  from: Box;
  to: Box;
  relations: string[];
}

/** Tells the nodes of a chain apart. An endpoint may have the same id as a node. */
export function keyOf(node: NodeStatus): string {
  return node.role === "source" ? `source:${node.id}` : node.id;
}

/** Places the nodes in columns, each to the right of those that feed it. */
export function layOut(chain: ChainStatus): { boxes: Box[]; edges: Edge[]; width: number; height: number } {
  const boxes = new Map<string, Box>();
  for (const node of chain.nodes) {
    boxes.set(keyOf(node), { key: keyOf(node), content: node, x: 0, y: 0 });
  }
  const edges: Edge[] = [];
  for (const connection of chain.connections) {
    const target = connection.chain ? `chain:${connection.chain}` : connection.to;
    if (connection.chain && !boxes.has(target)) {
      boxes.set(target, { key: target, content: connection.chain, x: 0, y: 0 });
    }
    const from = (!connection.relation && boxes.get(`source:${connection.from}`)) || boxes.get(connection.from);
    const to = boxes.get(target);
    const twin = edges.find((edge) => edge.from === from && edge.to === to);
    if (twin) {
      twin.relations.push(connection.relation);
    } else if (from && to) {
      edges.push({ from, to, relations: [connection.relation] });
    }
  }

  const columns = columnsOf([...boxes.values()], edges);
  const rows = Math.max(...columns.map((column) => column.length));
  for (const [i, column] of columns.entries()) {
    // In the order of what feeds them, so that few edges cross.
    const feederHeight = (box: Box) => edges.find((edge) => edge.to === box)?.from.y ?? 0;
    for (const [j, box] of column.toSorted((a, b) => feederHeight(a) - feederHeight(b)).entries()) {
      box.x = i * (boxWidth + columnGap);
      box.y = (j + (rows - column.length) / 2) * (boxHeight + rowGap);
    }
  }
  return {
    boxes: columns.flat(),
    edges,
    width: columns.length * (boxWidth + columnGap) - columnGap,
    height: rows * (boxHeight + rowGap) - rowGap,
  };
}

function columnsOf(boxes: Box[], edges: Edge[]): Box[][] {
  const columns: Box[][] = [];
  let waiting = boxes;
  while (waiting.length > 0) {
    const ready = waiting.filter((box) => !edges.some((edge) => edge.to === box && waiting.includes(edge.from)));
    const column = ready.length > 0 ? ready : waiting.slice(0, 1); // a cycle is cut at its first node
    columns.push(column);
    waiting = waiting.filter((box) => !column.includes(box));
  }
  return columns;
}
