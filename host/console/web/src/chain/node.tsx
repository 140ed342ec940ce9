import { call } from "../api/client";
import type { ChainStatus, NodeStatus, QueryStatus } from "../api/types";
import { t } from "../i18n";
import { bytes, clock, count, duration, rate, sum } from "../lib/format";
import { nodeRate, refresh } from "../shell/readings";
import { href } from "../shell/route";
import { withClausesOnLines } from "../sql/clauses";
import { SqlEditor } from "../sql/editor";
import { ConfirmButton } from "../ui/confirm";
import { Figure } from "../ui/figures";
import { Icon } from "../ui/icon";
import { Empty } from "../ui/states";
import { type Tab, Tabs } from "../ui/tabs";
import { KeyGroups } from "./cluster";
import { Fields } from "./fields";
import { DeadLetters } from "./letters";
import { Rejections } from "./rejections";
import { Rows } from "./rows";
import { Tap } from "./tap";

export type View = "rows" | "tap" | "rejections" | "fields" | "letters" | "cluster";

/** The parameters that name a node in the API's paths. */
export interface Place {
  id: string;
  node: string;
}

interface Props {
  chain: ChainStatus;
  node: NodeStatus;
  view: string;
  onView: (view: View) => void;
}

export function NodePanel({ chain, node, view, onView }: Props) {
  const { query } = node;
  const place = { id: chain.id, node: node.id };
  const isRunning = chain.state === "running";
  const rejected = sum(Object.values(node.rejected ?? {}));
  // No member of a cluster has all the rows.
  const views: Tab<View>[] = query?.cluster
    ? [{ id: "cluster", label: t("Cluster") }]
    : [
        { id: "rows", label: t("Rows") },
        { id: "tap", label: t("Tap") },
      ];
  const tabs: Tab<View>[] = [
    ...views,
    { id: "rejections", label: t("Rejections"), badge: rejected },
    { id: "fields", label: t("Fields"), badge: query?.missingFields.length },
    { id: "letters", label: t("Dead letters"), badge: query?.deadLetters },
  ];
  const chosen = tabs.find((tab) => tab.id === view)?.id ?? (query?.cluster ? "cluster" : "rows");
  const reset = async () => {
    await call("post", "/api/v1/weir/chains/{id}/nodes/{node}/reset", { path: place });
    await refresh();
  };
  return (
    <div class="node">
      <section class="card">
        <header class="card-head">
          <h2>{node.name || node.id}</h2>
        </header>
        {query && <SqlEditor sql={withClausesOnLines(query.sql)} />}
        {node.in === undefined ? (
          <p class="footnote">{isRunning ? t("This node keeps no counts.") : t("The chain is not running")}</p>
        ) : (
          <dl class="figures grid live">
            <Figure label={t("In")} value={count(node.in)}>
              {rate(nodeRate(chain, node, "in"))}
            </Figure>
            <Figure label={t("Out")} value={count(node.out)}>
              {rate(nodeRate(chain, node, "out"))}
            </Figure>
            <Figure label={t("Rejected")} value={count(rejected)} tone={rejected > 0 ? "error" : undefined}>
              {query && t("{n} filtered", { n: count(query.filtered) })}
            </Figure>
            {query && <QueryFigures query={query} now={chain.time} />}
            {node.connected !== undefined && (
              <Figure
                label={t("Connection")}
                value={node.connected ? t("Connected") : t("Away")}
                tone={node.connected ? "good" : "error"}
              />
            )}
          </dl>
        )}
        {query && isRunning && (
          <footer class="card-foot">
            <a class="button" href={href(["playground"], { chain: chain.id, node: node.id })}>
              <Icon name="flask" />
              {t("Open in the playground")}
            </a>
            <ConfirmButton
              question={t("Reset the node {id}?", { id: node.id })}
              consequence={t("It starts empty, and forgets its open windows and all else that it holds. This cannot be undone.")}
              verb={t("Reset")}
              action={reset}
            >
              {t("Reset")}
            </ConfirmButton>
          </footer>
        )}
      </section>
      <section class="card">
        {!isRunning && (
          <Empty title={t("The chain is not running")}>
            {chain.state === "disabled"
              ? t("Enable it to see its rows. It has kept its state.")
              : t("Edit it to mend what is wrong.")}
          </Empty>
        )}
        {isRunning && !query && <Rejections node={node} />}
        {isRunning && query && (
          <>
            <Tabs tabs={tabs} chosen={chosen} onChoose={onView} />
            <div role="tabpanel" class="live">
              {chosen === "rows" && <Rows key={query.sql} place={place} watermark={query.watermark} now={chain.time} />}
              {chosen === "cluster" && query.cluster && <KeyGroups cluster={query.cluster} />}
              {chosen === "tap" && <Tap place={place} />}
              {chosen === "rejections" && <Rejections node={node} />}
              {chosen === "fields" && <Fields place={place} />}
              {chosen === "letters" && <DeadLetters place={place} total={query.deadLetters} />}
            </div>
          </>
        )}
      </section>
    </div>
  );
}

function QueryFigures({ query, now }: { query: QueryStatus; now: string }) {
  const lag = query.watermark ? (Date.parse(now) - Date.parse(query.watermark)) / 1000 : 0;
  return (
    <>
      <Figure label={t("Watermark")} value={query.watermark ? clock(query.watermark) : "–"}>
        {query.watermark && (lag < 0 ? t("{time} ahead", { time: duration(-lag) }) : t("{time} behind", { time: duration(lag) }))}
      </Figure>
      <Figure label={query.durable ? t("State, on disk") : t("State, in memory")} value={bytes(query.stateBytes)}>
        {t("Keys: {n}", { n: count(query.keys) })}
      </Figure>
      <Figure label={t("Backlog")} value={count(query.backlogRows)} tone={query.backlogSeconds > 5 ? "warning" : undefined}>
        {query.backlogRows > 0 && t("{time} behind", { time: duration(query.backlogSeconds) })}
      </Figure>
    </>
  );
}
