import type { QueryStatus } from "../api/types";
import { t } from "../i18n";
import { count } from "../lib/format";
import { Empty } from "../ui/states";
import { Table } from "../ui/table";

type Cluster = NonNullable<QueryStatus["cluster"]>;

function describe(group: Cluster["keyGroups"][number]): string {
  if (!group.own) {
    return group.member ? t("On another member") : t("Waiting for a member");
  }
  return group.restored < 1 ? t("Restoring, {n}%", { n: String(Math.floor(group.restored * 100)) }) : t("Running here");
}

/** Who holds each key group of a cluster. */
export function KeyGroups({ cluster }: { cluster: Cluster }) {
  if (cluster.keyGroups.length === 0) {
    return <Empty title={t("This member is not in the cluster")}>{t("Its source shows the cause, if there is one.")}</Empty>;
  }
  return (
    <Table head={[t("Key group"), t("Member"), t("Progress"), t("Lag, in records")]}>
      {cluster.keyGroups.map((group) => (
        <tr key={group.number}>
          <td class="number">{group.number}</td>
          <td>{group.member || "–"}</td>
          <td>{describe(group)}</td>
          <td class="number">{count(group.lag)}</td>
        </tr>
      ))}
    </Table>
  );
}
