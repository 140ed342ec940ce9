import { useRef, useState } from "preact/hooks";
import { call } from "../api/client";
import type { TapEvent } from "../api/types";
import { t } from "../i18n";
import { clock, count } from "../lib/format";
import { useAnswer } from "../lib/requests";
import { Icon } from "../ui/icon";
import { Empty, Failure } from "../ui/states";
import { Table } from "../ui/table";
import { Tabs } from "../ui/tabs";
import type { Place } from "./node";

export type NumberedEvent = TapEvent & { number: number };

/** Each kind has its own room, so that a flood of input does not push out the rare result. */
const keptOfEachKind = 100;
const kinds = ["in", "out", "rejected"] as const;

/** Keeps a node's tap open, and returns its latest events, the newest first. onEvents gets each answer's events. */
export function useTap(place: Place, isOpen: boolean, onEvents?: (events: TapEvent[]) => void) {
  const [seen, setSeen] = useState({ events: [] as NumberedEvent[], dropped: 0, total: 0 });
  const after = useRef<number | undefined>(undefined);
  const read = async (signal: AbortSignal) => {
    const answer = await call("get", "/api/v1/weir/chains/{id}/nodes/{node}/tap", {
      path: place,
      query: { after: after.current },
      signal,
    });
    after.current = answer.next;
    onEvents?.(answer.events);
    setSeen(({ events, dropped, total }) => {
      const all = [...answer.events.map((event, i) => ({ ...event, number: total + i })).reverse(), ...events];
      const kept = kinds.flatMap((kind) => all.filter((event) => event.kind === kind).slice(0, keptOfEachKind));
      return {
        events: kept.sort((a, b) => b.number - a.number),
        dropped: dropped + answer.dropped,
        total: total + answer.events.length,
      };
    });
  };
  const { error } = useAnswer(isOpen ? "tap" : null, read, { every: 400 });
  return { ...seen, error };
}

export function Tap({ place }: { place: Place }) {
  const [isPaused, setPaused] = useState(false);
  const [kind, setKind] = useState<TapEvent["kind"] | "all">("all");
  const [search, setSearch] = useState("");
  const { events, dropped, error } = useTap(place, !isPaused);
  const labels = { in: t("In"), out: t("Out"), rejected: t("Rejected") };
  const tones = { in: "idle", out: "good", rejected: "error" };
  const shown = events
    .filter((event) => (kind === "all" || event.kind === kind) && event.data.includes(search))
    .slice(0, keptOfEachKind);
  return (
    <>
      <div class="toolbar">
        <Tabs
          compact
          tabs={[{ id: "all", label: t("All") }, ...kinds.map((id) => ({ id, label: labels[id] }))]}
          chosen={kind}
          onChoose={setKind}
        />
        <input
          type="search"
          class="grow"
          placeholder={t("Containing…")}
          aria-label={t("Containing…")}
          value={search}
          onInput={(e) => setSearch(e.currentTarget.value)}
        />
        <button type="button" onClick={() => setPaused(!isPaused)}>
          <Icon name={isPaused ? "play" : "pause"} />
          {isPaused ? t("Resume") : t("Pause")}
        </button>
      </div>
      <Failure error={error} />
      {shown.length === 0 ? (
        <Empty title={isPaused ? t("Paused") : t("Listening…")}>
          {t("Rows appear here as they go in, come out or are rejected.")}
        </Empty>
      ) : (
        <Table head={[t("Time"), "", t("Row")]}>
          {shown.map((event) => (
            <tr key={event.number}>
              <td class="muted">{clock(event.time)}</td>
              <td>
                <span class={`badge ${tones[event.kind]}`}>{event.reason ?? labels[event.kind]}</span>
              </td>
              <td class="wide">
                {event.stream && <span class="muted">{event.stream} </span>}
                <code>{event.cut ? `${event.data}…` : event.data}</code>
                {event.error && <div class="error">{event.error}</div>}
              </td>
            </tr>
          ))}
        </Table>
      )}
      {dropped > 0 && (
        <p class="footnote">
          {t("The tap has left out {n} rows, so as not to slow the chain. The chain has lost none.", { n: count(dropped) })}
        </p>
      )}
    </>
  );
}
