import { useState } from "preact/hooks";
import { ApiError, call } from "../api/client";
import type { Definition, Part } from "../api/types";
import { t } from "../i18n";
import { count } from "../lib/format";
import { stringify } from "../lib/json";
import { useAnswer } from "../lib/requests";
import { inputOf } from "../playground/transcript";
import { Rejected, Results } from "../ui/outcome";
import { Awaited, Empty } from "../ui/states";
import { queryOf, simulatedSteps } from "./samples";

interface Props {
  definition: Definition;
  node: Part;
  savedId?: string;
}

/** Tries a node's query on rows that the reader pastes, or else on its recent rows, or else on simulated ones. */
export function TrialCard({ definition, node, savedId }: Props) {
  const [pasted, setPasted] = useState("");
  const recent = useAnswer(savedId ?? null, (signal) =>
    call("get", "/api/v1/weir/chains/{id}/nodes/{node}/recent", { path: { id: savedId ?? "", node: node.id ?? "" }, signal }),
  );
  const recentSteps = recent.value?.steps ?? [];
  const steps = recentSteps.length > 0 ? recentSteps : simulatedSteps(definition, node);
  const isPasted = pasted.trim() !== "";
  const hasRows = isPasted || steps.length > 0;
  const query = queryOf(node);
  const trial = useAnswer(
    hasRows && !recent.pending ? stringify([query, pasted, steps]) : null,
    async (signal) =>
      call("post", "/api/v1/weir/query", {
        body: { ...query, ...(isPasted ? inputOf(pasted) : { steps }) },
        signal,
      }),
    { delay: 300 },
  );
  const n = count(steps.length);
  const origin = recentSteps.length > 0 ? t("on {n} recent rows", { n }) : t("on {n} simulated rows", { n });
  const outcome = trial.error ? undefined : trial.value;
  const isSqlWrong = trial.error instanceof ApiError && trial.error.refusal.line !== undefined;
  return (
    <section class="card trial" aria-busy={trial.pending}>
      <header class="card-head">
        <h2>
          {t("Trial")} <code class="muted">{node.id}</code>
        </h2>
        {hasRows && <span class="muted">{isPasted ? t("on your rows") : origin}</span>}
      </header>
      {!hasRows && !recent.pending && (
        <Empty title={t("No rows to try it on")}>{t("Paste some below, to see the results before you save.")}</Empty>
      )}
      {isSqlWrong && <Empty title={t("The query has an error")} />}
      {(hasRows || recent.pending) && !outcome && !isSqlWrong && <Awaited error={trial.error} />}
      {outcome && <Results outcome={outcome} />}
      {outcome && outcome.rejected.length > 0 && <Rejected outcome={outcome} />}
      {query.tables && <p class="footnote">{t("In a trial, only inline tables have rows.")}</p>}
      <details class="more">
        <summary>{t("Use your own rows")}</summary>
        <textarea
          rows={5}
          aria-label={t("Use your own rows")}
          placeholder={t("JSON, JSON Lines or CSV")}
          spellcheck={false}
          value={pasted}
          onInput={(e) => setPasted(e.currentTarget.value)}
        />
      </details>
    </section>
  );
}
