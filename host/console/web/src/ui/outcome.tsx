import type { Outcome } from "../api/types";
import { t } from "../i18n";
import { meaningOf } from "../i18n/problems";
import { asText } from "../lib/json";
import { Empty, Notice } from "./states";
import { RowsTable, Table } from "./table";

/** Shows the results of a trial, with its notes. */
export function Results({ outcome, classOf }: { outcome: Outcome; classOf?: (place: number) => string | undefined }) {
  const { timeline } = outcome;
  const windows = timeline?.results.map((result) => timeline.windows[result.window ?? -1]);
  return (
    <div class="results">
      {outcome.notes.map((note) => (
        <Notice key={note} tone="warning">
          {note}
        </Notice>
      ))}
      {outcome.results.length > 0 ? (
        <RowsTable rows={outcome.results} classOf={classOf} windows={windows} timeZone="UTC" />
      ) : (
        <Empty title={t("These rows give no result")} />
      )}
    </div>
  );
}

/** Shows the rows that a trial rejected. */
export function Rejected({ outcome }: { outcome: Outcome }) {
  if (outcome.rejected.length === 0) {
    return <Empty title={t("Nothing has been rejected")} />;
  }
  return (
    <Table head={["#", t("Reason"), t("Row")]}>
      {outcome.rejected.slice(0, 200).map((rejection, place) => (
        <tr key={place}>
          <td class="muted">{rejection.index === undefined ? "" : rejection.index + 1}</td>
          <td>
            <span class="badge error" title={meaningOf(rejection.reason)}>
              {rejection.reason}
            </span>
          </td>
          <td class="wide">
            <code>{asText(rejection.row)}</code>
            <div class="muted">{rejection.error}</div>
          </td>
        </tr>
      ))}
    </Table>
  );
}
