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
            <Arrow key={`${edge.from.key} ${edge.to.key}`} chain={chain} edge={edge} />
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

function Arrow({ chain, edge: { from, to, relations } }: { chain: ChainStatus; edge: Edge }) {
  const x1 = from.x + boxWidth;
  const y1 = from.y + boxHeight / 2;
  const x2 = to.x - 3;
  const y2 = to.y + boxHeight / 2;
  const middle = (x1 + x2) / 2;
  // Only the results of a node are counted, and not what leaves by its other relations.
  const source = typeof from.content === "string" ? undefined : from.content;
  const resultRelation = source?.role === "sql" && source.type !== "x/streamTransform" ? "stream_event" : "Success";
  const carriesResults = relations.includes(resultRelation) || relations.includes("");
  const flow = source && carriesResults ? nodeRate(chain, source, "out") : undefined;
  return (
    <g class={flow ? "edge flowing" : "edge"}>
      <path d={`M${x1},${y1} C${x1 + 46},${y1} ${x2 - 46},${y2} ${x2},${y2} m-6,-4 l6,4 l-6,4`} />
      <text class="edge-rate" x={middle} y={(y1 + y2) / 2 - 8}>
        {flow !== undefined && rate(flow)}
      </text>
      <text x={middle} y={(y1 + y2) / 2 + 16}>
        {relations.filter(Boolean).join(", ")}
      </text>
    </g>
  );
}
