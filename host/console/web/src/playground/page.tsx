import { useMemo, useState } from "preact/hooks";
import { ApiError, call } from "../api/client";
import type { Outcome } from "../api/types";
import { t } from "../i18n";
import { useAnswer } from "../lib/requests";
import { useStore } from "../lib/store";
import { readings } from "../shell/readings";
import { href, replace } from "../shell/route";
import { SqlEditor, SqlError } from "../sql/editor";
import { Rejected, Results } from "../ui/outcome";
import { Awaited, Empty, Failure } from "../ui/states";
import { Tabs } from "../ui/tabs";
import { RowsCard } from "./input";
import { Player, rowBefore } from "./player";
import { Recipes } from "./recipes";
import { changeSheet, type Sheet, sheet } from "./sheet";
import { inputOf, isTranscript, writeTranscript } from "./transcript";

export function PlaygroundPage({ query }: { query: URLSearchParams }) {
  const now = useStore(sheet);
  const chain = query.get("chain");
  const node = query.get("node");
  const opening = useAnswer(chain && node, (signal) => openNode(chain ?? "", node ?? "", signal));
  const question = useMemo(() => JSON.stringify(now), [now]);
  const trial = useAnswer(question, (signal) => tryOut(now, signal), { delay: 250 });
  const isAboutSql = trial.error instanceof ApiError && trial.error.refusal.line !== undefined;
  return (
    <>
      <header class="page-head">
        <h1>{t("Playground")}</h1>

        <a class="button primary" href={href(["new"], { sql: now.sql, ...(now.dialect && { dialect: now.dialect }) })}>
          {t("Make it a rule")}
        </a>
      </header>

      <Failure error={opening.error} />
      <div class="playground">
        <div class="stack">
          <section class="card">
            <header class="card-head">
              <h2>{t("Query")}</h2>
              {trial.pending ? <i class="spinner" /> : <span class="muted">{t("It runs as you type")}</span>}
            </header>
            <SqlEditor
              sql={now.sql}
              onChange={(sql) => changeSheet({ sql })}
              fields={trial.value?.fields}
              error={trial.pending ? undefined : trial.error}
            />
            {isAboutSql ? <SqlError error={trial.error} /> : <Failure error={trial.error} />}
          </section>
          <RowsCard sheet={now} />
          <Recipes chosen={now.recipe} />
        </div>
        <div class={trial.error ? "stack stale" : "stack"} aria-busy={trial.pending}>
          {trial.value ? (
            <Output outcome={trial.value} sql={now.sql} dialect={now.dialect} />
          ) : (
            <section class="card">{trial.error ? <Empty title={t("No results yet")} /> : <Awaited error={undefined} />}</section>
          )}
        </div>
      </div>
    </>
  );
}

async function tryOut({ sql, dialect, rows, start, interval, flush }: Sheet, signal: AbortSignal): Promise<Outcome> {
  const pace = isTranscript(rows) ? undefined : interval || undefined;
  return call("post", "/api/v1/weir/query", {
    body: { sql, dialect, start, interval: pace, flush, timeline: true, ...inputOf(rows) },
    signal,
  });
}

/** Takes the query and the recent rows of a running node. */
async function openNode(id: string, node: string, signal: AbortSignal): Promise<void> {
  const { steps } = await call("get", "/api/v1/weir/chains/{id}/nodes/{node}/recent", { path: { id, node }, signal });
  const chain = readings.value.at(-1)?.chains.find((c) => c.id === id);
  const query = chain?.nodes.find((n) => n.id === node && n.query)?.query;
  changeSheet({
    sql: query?.sql ?? "",
    dialect: query?.dialect,
    rows: writeTranscript(steps),
    start: undefined,
    flush: true,
    recipe: undefined,
  });
  replace(href(["playground"]));
}

function Output({ outcome, sql, dialect }: { outcome: Outcome } & Pick<Sheet, "sql" | "dialect">) {
  const [view, setView] = useState<"results" | "rejected" | "plan">("results");
  // The row at which the reader has stopped the timeline. A new outcome shows all of its rows.
  const [stop, setStop] = useState<{ outcome: Outcome; row: number }>();
  const { timeline } = outcome;
  const row = stop?.outcome === outcome ? stop.row : undefined;
  const plan = useAnswer(
    view === "plan" ? JSON.stringify([sql, dialect]) : null,
    (signal) => call("post", "/api/v1/weir/explain", { body: { sql, dialect }, signal }),
    { delay: 250 },
  );
  const classOf = (place: number) => {
    const after = timeline && rowBefore(timeline, place);
    if (row === undefined || after === undefined || after < row) {
      return undefined;
    }
    return after === row ? "just-given" : "not-yet-given";
  };
  return (
    <>
      {timeline && (
        <Player timeline={timeline} stop={row} onStop={(at) => setStop(at === undefined ? undefined : { outcome, row: at })} />
      )}
      <section class="card">
        <Tabs
          tabs={[
            { id: "results", label: `${t("Results")} · ${outcome.results.length}` },
            { id: "rejected", label: t("Rejected"), badge: outcome.rejected.length },
            { id: "plan", label: t("Plan") },
          ]}
          chosen={view}
          onChoose={setView}
        />
        <div role="tabpanel">
          {view === "results" && <Results outcome={outcome} classOf={classOf} />}
          {view === "rejected" && <Rejected outcome={outcome} />}
          {view === "plan" && (plan.value ? <pre class="padded">{plan.value.text}</pre> : <Awaited error={plan.error} />)}
        </div>
      </section>
    </>
  );
}
