import { useState } from "preact/hooks";
import { call } from "../api/client";
import type { Row, TapEvent } from "../api/types";
import { t } from "../i18n";
import { isObject, tryParse } from "../lib/json";
import { useAnswer } from "../lib/requests";
import { Awaited, Empty, Failure } from "../ui/states";
import { RowsTable } from "../ui/table";
import { Tabs } from "../ui/tabs";
import type { Place } from "./node";
import { Plot } from "./plot";
import { addSamples, type Sample } from "./series";
import { useTap } from "./tap";
import { OpenWindows } from "./windows";

/** One more than a table shows, so that it says when there are more. */
const limit = 201;

/** Shows what a node holds now, or the results that it gives, as a plot and a table. */
export function Rows({ place, watermark, now }: { place: Place; watermark?: string; now: string }) {
  const [choice, setChoice] = useState<"current" | "results">();
  const [held, setHeld] = useState<Sample[]>([]);
  const [given, setGiven] = useState<Sample[]>([]);
  const [holdsNone, setHoldsNone] = useState(false);
  const source = choice ?? (holdsNone ? "results" : "current");

  const read = async (signal: AbortSignal) => {
    const answer = await call("get", "/api/v1/weir/chains/{id}/nodes/{node}/rows", { path: place, query: { limit }, signal });
    setHoldsNone(Boolean(answer.note));
    setHeld((before) => addSamples(before, [{ time: Date.now(), rows: answer.rows }]));
    return answer;
  };
  const current = useAnswer(source === "current" ? "rows" : null, read, { every: 1000 });
  const tap = useTap(place, source === "results", (events) => {
    const samples = events.map((event) => ({ time: Date.parse(event.time), rows: resultsOf(event) }));
    setGiven((before) => addSamples(before, samples));
  });
  const results = tap.events.flatMap(resultsOf);

  const tabs = (
    <Tabs
      compact
      tabs={[
        { id: "current", label: t("Current rows") },
        { id: "results", label: t("Results") },
      ]}
      chosen={source}
      onChoose={setChoice}
    />
  );
  if (source === "results") {
    return (
      <>
        <Plot samples={given}>{tabs}</Plot>
        <Failure error={tap.error} />
        {results.length > 0 ? (
          <RowsTable rows={results} />
        ) : (
          <Empty title={t("Listening…")}>{t("Results appear here as the node gives them, the newest first.")}</Empty>
        )}
      </>
    );
  }
  const rows = current.value?.rows;
  return (
    <>
      <Plot samples={held}>{tabs}</Plot>
      {rows ? <Failure error={current.error} /> : <Awaited error={current.error} />}
      {rows && <OpenWindows rows={rows} watermark={watermark} now={now} />}
      {rows && rows.length > 0 && <RowsTable rows={rows} />}
      {rows?.length === 0 && (
        <Empty title={t("The node holds no rows now")}>
          {holdsNone
            ? t("This query has no live table and no open windows. See its results.")
            : t("Its live table, or its open windows so far, will appear here.")}
        </Empty>
      )}
    </>
  );
}

function resultsOf(event: TapEvent): Row[] {
  return event.kind === "out" ? [tryParse(event.data)].flat().filter(isObject) : [];
}
