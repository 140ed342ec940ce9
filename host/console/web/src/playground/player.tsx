import { useEffect, useState } from "preact/hooks";
import type { Timeline } from "../api/types";
import { type Text, t } from "../i18n";
import { count } from "../lib/format";
import { Icon } from "../ui/icon";
import { Empty } from "../ui/states";
import { Chart, timeOfDay } from "./timeline";

type Fate = Timeline["rows"][number]["fate"];

const fates: Record<Fate, { label: Text; tone: string }> = {
  used: { label: "Used", tone: "accent" },
  matched: { label: "Matched", tone: "matched" },
  filtered: { label: "Filtered", tone: "idle" },
  late: { label: "Late", tone: "error" },
  rejected: { label: "Rejected", tone: "warning" },
};

const mostRows = 500;

interface Props {
  timeline: Timeline;
  /** The place of the last row that has arrived. Without it, all have, and the input has ended. */
  stop: number | undefined;
  onStop: (stop: number | undefined) => void;
}

/** The timeline, with the controls that play it row by row. */
export function Player({ timeline, stop, onStop }: Props) {
  const [isPlaying, setPlaying] = useState(false);
  const [hovered, setHovered] = useState<number>();
  const rows = timeline.rows.slice(0, mostRows);
  const moveTo = (place: number) => onStop(place < rows.length ? place : undefined);
  const isMoving = isPlaying && stop !== undefined;

  // A render for any other reason must not delay the next row.
  useEffect(() => {
    if (isMoving) {
      const timer = setTimeout(() => moveTo(stop + 1), Math.min(600, 12_000 / rows.length));
      return () => clearTimeout(timer);
    }
  }, [isMoving, stop]);

  if (rows.length === 0) {
    return (
      <section class="card">
        <Empty title={t("No rows to try it on")}>{t("Paste, upload or simulate some, or open a recipe.")}</Empty>
      </section>
    );
  }
  const toggle = () => {
    setPlaying(!isMoving);
    onStop(stop ?? 0);
  };
  const pick = (place: number) => {
    setPlaying(false);
    moveTo(place);
  };
  const described = rows[hovered ?? stop ?? -1];
  return (
    <section class="card">
      <header class="card-head">
        <h2>{t("Timeline")}</h2>
        <ul class="legend">
          {Object.entries(fates).map(([fate, { label }]) => {
            const n = timeline.rows.filter((row) => row.fate === fate).length;
            return (
              n > 0 && (
                <li key={fate}>
                  <i class={`mark ${fate}`} />
                  {t(label)} <b>{count(n)}</b>
                </li>
              )
            );
          })}
          {timeline.windows.length > 0 && (
            <li>
              <i class="mark window" />
              {t("Window")}
            </li>
          )}
          {rows.some((row) => row.watermark !== undefined) && (
            <li>
              <i class="mark watermark" />
              {t("Watermark")}
            </li>
          )}
        </ul>
      </header>
      <Chart timeline={{ ...timeline, rows }} stop={stop} marked={hovered ?? stop} onHover={setHovered} onPick={pick} />
      <div class="toolbar">
        <button type="button" onClick={toggle}>
          <Icon name={isMoving ? "pause" : "play"} />
          {isMoving ? t("Pause") : t("Play")}
        </button>
        <input
          class="grow"
          type="range"
          aria-label={t("Step through the rows")}
          min={0}
          max={rows.length}
          value={stop ?? rows.length}
          onInput={(e) => pick(e.currentTarget.valueAsNumber)}
        />
      </div>
      <div class="caption" aria-live={isMoving ? "off" : "polite"}>
        {described ? (
          <>
            <p>
              <span class={`badge ${fates[described.fate].tone}`}>{t(fates[described.fate].label)}</span>{" "}
              {storyOf(timeline, described)}
            </p>
            <code class="clip">
              {described.stream} {described.data}
            </code>
          </>
        ) : (
          <p class="muted">
            {t("Rows arrive from top to bottom. Point at one, or step through them, to see what became of it.")}{" "}
            {timeline.rows.length > mostRows && t("Only the first {n} rows are shown.", { n: mostRows })}
          </p>
        )}
      </div>
    </section>
  );
}

/** Finds the last row that had arrived when the result at a place was given. A flush comes after all rows. */
export function rowBefore({ results, windows }: Timeline, place: number): number {
  const result = results[place];
  return !result || windows[result.window ?? -1]?.flushed ? Infinity : result.after;
}

function storyOf(timeline: Timeline, row: Timeline["rows"][number]): string {
  const fired = timeline.windows.filter((window) => window.firedAfter === row.index && !window.flushed).length;
  const results = timeline.results.filter((_, place) => rowBefore(timeline, place) === row.index).length;
  const facts = [
    t("Row {n}", { n: row.index + 1 }),
    row.time !== undefined && t("its time {time}", { time: timeOfDay(row.time) }),
    row.watermark !== undefined && t("watermark {time}", { time: timeOfDay(row.watermark) }),
    row.fate === "late" && t("Came after the watermark had passed it"),
    fired > 0 && t("windows fired: {n}", { n: fired }),
    results > 0 && t("results before the next row: {n}", { n: results }),
  ];
  return facts.filter(Boolean).join(" · ");
}
