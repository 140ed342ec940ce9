import type { Timeline } from "../api/types";
import { t } from "../i18n";
import { asText, isObject, tryParse } from "../lib/json";
import { useWidth } from "../lib/width";

interface Props {
  timeline: Timeline;
  /** The place of the last row that has arrived, unless all have. */
  stop: number | undefined;
  marked: number | undefined;
  onHover: (place: number | undefined) => void;
  onPick: (place: number) => void;
}

const height = 320;
const margin = { top: 30, right: 24, bottom: 26, left: 44 };
const mostWindows = 300;

const second = 1000;
const minute = 60 * second;
const hour = 60 * minute;
const day = 24 * hour;
const tickSteps = [
  ...[1, 10, 50, 100, 500],
  ...[1, 2, 5, 10, 30].map((n) => n * second),
  ...[1, 2, 5, 10, 30].map((n) => n * minute),
  ...[1, 2, 6, 12].map((n) => n * hour),
];

/** Gives a time in UTC, as the rows and results have it. */
export function timeOfDay(time: number): string {
  return new Date(time).toJSON()?.slice(11, 23).replace(".000", "") ?? String(time);
}

function ticksOf(first: number, last: number, most: number): { time: number; label: string }[] {
  const least = (last - first) / most;
  const step = tickSteps.find((s) => s >= least) ?? Math.ceil(least / day) * day;
  const start = Math.ceil(first / step) * step;
  return Array.from({ length: Math.floor((last - start) / step) + 1 }, (_, i) => {
    const time = start + i * step;
    const isMidnight = time % day === 0 && step >= hour;
    return { time, label: isMidnight ? (new Date(time).toJSON()?.slice(0, 10) ?? "") : timeOfDay(time) };
  });
}

/** Finds the times that the chart must span. */
function spanOf({ rows, windows }: Timeline): [number, number] {
  const times = [
    ...rows.flatMap((row) => row.time ?? []),
    ...rows
      .flatMap((row) => row.windows.slice(0, 20))
      .flatMap((place) => [windows[place]?.start ?? [], windows[place]?.end ?? []].flat()),
  ];
  const first = times.length > 0 ? Math.min(...times) : 0;
  const last = Math.max(first, ...times);
  const slack = (last - first) * 0.02 || second;
  return [first - slack, last + slack];
}

/**
 * Draws time from left to right, and the order of arrival from top to bottom. A window is a box from its first row
 * down to where it fired. The watermark is a staircase: a row to the left of it has come out of order.
 */
export function Chart({ timeline, stop, marked, onHover, onPick }: Props) {
  const [frame, width] = useWidth();
  const { rows, windows } = timeline;
  const [first, last] = spanOf(timeline);
  const right = width - margin.right;
  const bottom = height - margin.bottom;
  const pitch = (bottom - margin.top) / rows.length;
  const x = (time: number) => margin.left + Math.max(0, Math.min(1, (time - first) / (last - first))) * (right - margin.left);
  const y = (place: number) => margin.top + (place + 0.5) * pitch;
  const now = stop ?? rows.length - 1;
  const radius = Math.max(2, Math.min(5.5, pitch * 0.55));

  const stairs = rows
    .slice(0, now + 1)
    .flatMap((row, i) => (row.watermark === undefined ? [] : [{ x: x(row.watermark), top: y(i - 0.5), end: y(i + 0.5) }]));
  const staircase = stairs.map((stair) => `${stair.x},${stair.top} ${stair.x},${stair.end}`).join(" ");
  const placeAt = (event: MouseEvent) => {
    const offset = event.clientY - (event.currentTarget as Element).getBoundingClientRect().top;
    const place = Math.floor((offset - margin.top) / pitch);
    return place >= 0 && place < rows.length ? place : undefined;
  };
  const numberEvery = [1, 2, 5, 10, 20, 50].find((n) => n * pitch >= 24) ?? 100;

  return (
    <div ref={frame} class="timeline">
      {width > 0 && (
        <svg
          width={width}
          height={height}
          role="img"
          aria-label={t("Timeline")}
          onPointerMove={(e) => onHover(placeAt(e))}
          onPointerLeave={() => onHover(undefined)}
          onPointerUp={(e) => onPick(placeAt(e) ?? rows.length)}
        >
          <text x={14} y={18}>
            ↓ {t("Order of arrival")}
          </text>
          <text x={right} y={18} text-anchor="end">
            {timeline.eventTime ? t("The rows' own time, UTC") : t("Time of arrival, UTC")} →
          </text>
          {ticksOf(first, last, Math.max(2, width / 100)).map(({ time, label }) => (
            <g key={time}>
              <line class="grid" x1={x(time)} x2={x(time)} y1={margin.top} y2={bottom} />
              <text x={x(time)} y={height - 8} text-anchor="middle">
                {label}
              </text>
            </g>
          ))}
          {rows.map(
            (row, i) =>
              (i + 1) % numberEvery === 0 && (
                <text key={row.index} x={margin.left - 12} y={y(i) + 4} text-anchor="end">
                  {i + 1}
                </text>
              ),
          )}
          {stairs.length > 0 && (
            <polygon
              class="passed"
              points={`${margin.left},${stairs[0]?.top} ${staircase} ${margin.left},${stairs.at(-1)?.end}`}
            />
          )}
          {windows.slice(0, mostWindows).map((window, place) => {
            const firstRow = rows.findIndex((row) => row.windows.includes(place));
            const opened = firstRow >= 0 ? firstRow : window.firedAfter;
            if (opened === undefined || opened > now || window.start > last) {
              return null;
            }
            const { firedAfter = Infinity, flushed } = window;
            const hasFired = firedAfter <= now && !(flushed && stop !== undefined);
            const top = y(opened - 0.5);
            const end = y(Math.min(now, Math.max(firedAfter, opened)) + 0.5);
            const isMarked = rows[marked ?? -1]?.windows.includes(place);
            return (
              <g key={place} class={isMarked ? "window marked" : "window"}>
                <rect
                  x={x(window.start)}
                  y={top}
                  width={Math.max(1, x(window.end) - x(window.start))}
                  height={end - top}
                  rx={2}
                />
                {hasFired && (
                  <line class={flushed ? "fired flushed" : "fired"} x1={x(window.start)} x2={x(window.end)} y1={end} y2={end} />
                )}
              </g>
            );
          })}
          {stairs.length > 0 && <polyline class="watermark" points={staircase} />}
          {pitch >= 20 &&
            rows
              .slice(0, now + 1)
              .map((row, i) => <RowText key={row.index} row={row} x={x(row.time ?? first)} y={y(i)} width={width} />)}
          {marked !== undefined && <line class="cursor" x1={margin.left} x2={right} y1={y(marked)} y2={y(marked)} />}
          {rows.map((row, i) => {
            const r = i === marked ? radius + 2 : radius;
            const cx = x(row.time ?? first);
            const look = `mark ${row.fate}${i > now ? " to-come" : ""}`;
            // A row that was turned away is a cross, so that colour is not the only sign.
            const cross = `M${cx - r},${y(i) - r} l${2 * r},${2 * r} m0,${-2 * r} l${-2 * r},${2 * r}`;
            return row.fate === "late" || row.fate === "rejected" ? (
              <path key={row.index} class={look} d={cross} />
            ) : (
              <circle key={row.index} class={look} cx={cx} cy={y(i)} r={r} />
            );
          })}
        </svg>
      )}
    </div>
  );
}

const characterWidth = 6.7;

/** Writes a row's values beside its mark, on the side that has more room. */
function RowText({ row, x, y, width }: { row: Timeline["rows"][number]; x: number; y: number; width: number }) {
  const isOnLeft = x > width / 2;
  const most = Math.floor(((isOnLeft ? x - margin.left : width - x) - 30) / characterWidth);
  const data = tryParse(row.data);
  const values = isObject(data) ? Object.values(data).map(asText) : [row.data];
  const text = [row.stream, ...values].filter(Boolean).join(" · ");
  return (
    <text class="row-text" x={isOnLeft ? x - 12 : x + 12} y={y + 4} text-anchor={isOnLeft ? "end" : "start"}>
      {text.length > most ? `${text.slice(0, most)}…` : text}
    </text>
  );
}
