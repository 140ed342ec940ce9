import type { ChainStatus, NodeStatus } from "../api/types";
import { t } from "../i18n";
import { count, rate, sum } from "../lib/format";
import { useWidth } from "../lib/width";
import { nodeRate } from "../shell/readings";
import { href } from "../shell/route";
import { Icon } from "../ui/icon";
import { boxHeight, boxWidth, type Edge, layOut } from "./layout";

interface Props {
  chain: ChainStatus;
  chosen: NodeStatus;
  onChoose: (node: NodeStatus) => void;
}

/** A graph shrinks this far to fit, and then scrolls. */
const leastZoom = 0.78;

export function Graph({ chain, chosen, onChoose }: Props) {
  const { boxes, edges, width, height } = layOut(chain);
  const [frame, room] = useWidth();
  const zoom = room > 0 ? Math.max(leastZoom, Math.min(1, room / width)) : 1;
  return (
    <div ref={frame} class="card graph live">
      <div style={{ width: `${width}px`, height: `${height}px`, zoom }}>
        <svg width={width} height={height} aria-hidden="true">
          {edges.map((edge) => (
            <Arrow
              key={`${edge.from.key} ${edge.to.key}`}
              chain={chain}
              edge={edge}
              siblings={edges.filter((other) => other.from === edge.from)}
            />
          ))}
        </svg>
        {boxes.map(({ key, content, x, y }) => {
          const style = { left: `${x}px`, top: `${y}px`, width: `${boxWidth}px`, height: `${boxHeight}px` };
          if (typeof content === "string") {
            return (
              <a key={key} class="box elsewhere" style={style} href={href(["chains", content])}>
                <strong class="clip">{content}</strong>
                <span class="muted">{t("Another chain")}</span>
              </a>
            );
          }
          return (
            <button
              key={key}
              type="button"
              class="box"
              style={style}
              aria-pressed={content === chosen}
              onClick={() => onChoose(content)}
            >
              <Summary chain={chain} node={content} />
            </button>
          );
        })}
      </div>
    </div>
  );
}

function Summary({ chain, node }: { chain: ChainStatus; node: NodeStatus }) {
  const problem = chain.problems.find((p) => p.node === node.id);
  const rejected = sum(Object.values(node.rejected ?? {}));
  return (
    <>
      <span class="box-title">
        <span class={`role ${node.role}`}>
          <Icon name={node.role} />
        </span>
        <span class="clip">
          <strong class="clip" title={node.name}>
            {node.id}
          </strong>
          <small class="clip muted">{node.type}</small>
        </span>
        {problem && (
          <span class={problem.severity}>
            <Icon name={problem.severity} />
          </span>
        )}
      </span>
      <span class="box-counts">
        <span>
          {t("In")} <b>{count(node.in)}</b>
        </span>
        <span>
          {t("Out")} <b>{count(node.out)}</b>
        </span>
        {rejected > 0 && (
          <b class="error" title={t("Rejected")}>
            ✕ {count(rejected)}
          </b>
        )}
      </span>
    </>
  );
}

/** The length of the straight part of an arrow, where its labels are. */
const labelWidth = 84;

/** Draws an edge. Its siblings are all those that leave the same node, itself among them. */
function Arrow({ chain, edge, siblings }: { chain: ChainStatus; edge: Edge; siblings: Edge[] }) {
  const { from, to, relations } = edge;
  const x1 = from.x + boxWidth;
  const y1 = from.y + boxHeight / 2;
  const x2 = to.x - 3;
  const y2 = to.y + boxHeight / 2;
  // Edges that carry the same share one label, before they part. Others have their own, after that.
  const isShared = siblings.every((other) => String(other.relations) === String(relations));
  const [bendStart, bendEnd] = isShared ? [x1 + labelWidth, x2 - 8] : [x1, x2 - labelWidth];
  const bend = (bendStart + bendEnd) / 2;
  const middle = y1 === y2 ? (x1 + x2) / 2 : undefined;
  const labelX = isShared ? x1 + labelWidth / 2 : x2 - labelWidth / 2;
  const label = { x: siblings.length === 1 ? (middle ?? labelX) : labelX, y: isShared ? y1 : y2 };
  // Only the results of a node are counted, and not what leaves by its other relations.
  const source = typeof from.content === "string" ? undefined : from.content;
  const resultRelation = source?.role === "sql" && source.type !== "x/streamTransform" ? "stream_event" : "Success";
  const carriesResults = relations.includes(resultRelation) || relations.includes("");
  const flow = source && carriesResults ? nodeRate(chain, source, "out") : undefined;
  return (
    <g class={flow ? "edge flowing" : "edge"}>
      <path d={`M${x1},${y1} H${bendStart} C${bend},${y1} ${bend},${y2} ${bendEnd},${y2} H${x2} m-6,-4 l6,4 l-6,4`} />
      {(!isShared || edge === siblings[0]) && (
        <>
          <text class="edge-rate" x={label.x} y={label.y - 8}>
            {flow !== undefined && rate(flow)}
          </text>
          <text x={label.x} y={label.y + 16}>
            {relations.filter(Boolean).join(", ")}
          </text>
        </>
      )}
    </g>
  );
}
