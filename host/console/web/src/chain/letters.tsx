import { useState } from "preact/hooks";
import { call } from "../api/client";
import { t } from "../i18n";
import { count, dateAndClock } from "../lib/format";
import { asText } from "../lib/json";
import { useAction, useAnswer } from "../lib/requests";
import { refresh } from "../shell/readings";
import { ConfirmButton } from "../ui/confirm";
import { Awaited, Empty, Failure, Notice } from "../ui/states";
import { Table } from "../ui/table";
import type { Place } from "./node";

/** Lists the results that a sink has refused. The list is read again when their total changes. */
export function DeadLetters({ place, total }: { place: Place; total: number }) {
  const target = { path: { id: place.id }, query: { node: place.node } };
  // Where each page up to the present one starts. The server may end a page early.
  const [starts, setStarts] = useState([0]);
  const [done, setDone] = useState({ times: 0, text: "" });
  const offset = starts.at(-1) ?? 0;
  const sending = useAction();
  const { value, error } = useAnswer(`${total} ${offset} ${done.times}`, (signal) =>
    call("get", "/api/v1/weir/chains/{id}/dead-letters", { ...target, query: { ...target.query, offset, limit: 50 }, signal }),
  );
  const finish = (text: string) => {
    setDone({ times: done.times + 1, text });
    setStarts([0]);
    return refresh();
  };
  const resend = async () => {
    const answer = await call("post", "/api/v1/weir/chains/{id}/dead-letters/resend", target);
    await finish(t("Sent again: {n}. Any that the sink refuses will come back here.", { n: count(answer.count) }));
  };
  const drop = async () => {
    const answer = await call("delete", "/api/v1/weir/chains/{id}/dead-letters", target);
    await finish(t("Dropped: {n}.", { n: count(answer.count) }));
  };
  if (!value) {
    return <Awaited error={error} />;
  }
  const end = offset + value.letters.length;
  return (
    <>
      {done.text && <Notice tone="good">{done.text}</Notice>}
      <Failure error={sending.error ?? error} />
      {value.total === 0 ? (
        <Empty title={t("No dead letters")}>
          {t("A result that a sink refuses is kept here, until you send it again or drop it.")}
        </Empty>
      ) : (
        <>
          <div class="toolbar">
            <div class="row">
              <span class="muted">
                {t("{first} to {last} of {total}", { first: offset + 1, last: end, total: count(value.total) })}
              </span>
              {offset > 0 && (
                <button type="button" onClick={() => setStarts(starts.slice(0, -1))}>
                  {t("Previous")}
                </button>
              )}
              {end < value.total && (
                <button type="button" onClick={() => setStarts([...starts, end])}>
                  {t("Next")}
                </button>
              )}
            </div>
            <div class="row">
              <ConfirmButton
                question={t("Drop all dead letters of this node?")}
                consequence={t("They will never reach their sinks. This cannot be undone.")}
                verb={t("Drop all")}
                action={drop}
              >
                {t("Drop all")}
              </ConfirmButton>
              <button type="button" class="primary" disabled={sending.busy} onClick={() => sending.run(resend)}>
                {t("Send all again")}
              </button>
            </div>
          </div>
          <Table head={[t("Time"), t("Sink"), t("Row")]}>
            {value.letters.map((letter, i) => (
              <tr key={offset + i}>
                <td class="muted">{dateAndClock(letter.since)}</td>
                <td>{letter.sink}</td>
                <td class="wide">
                  <code>{asText(letter.data)}</code>
                  <div class="error">{letter.error}</div>
                </td>
              </tr>
            ))}
          </Table>
        </>
      )}
    </>
  );
}
