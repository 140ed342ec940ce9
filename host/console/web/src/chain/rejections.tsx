import type { NodeStatus } from "../api/types";
import { t } from "../i18n";
import { meaningOf } from "../i18n/problems";
import { count } from "../lib/format";
import { Empty } from "../ui/states";
import { Table } from "../ui/table";

export function Rejections({ node }: { node: NodeStatus }) {
  const rejected = Object.entries(node.rejected ?? {}).sort((a, b) => b[1] - a[1]);
  const invalid = Object.entries(node.query?.invalidValues ?? {});
  if (rejected.length === 0 && invalid.length === 0) {
    return (
      <Empty title={t("Nothing has been rejected")}>{!node.query && t("Choose a SQL node to see its rows and its tap.")}</Empty>
    );
  }
  return (
    <>
      {rejected.length > 0 && (
        <Table head={[t("Reason"), t("Meaning"), t("Rows"), t("Share of the input")]}>
          {rejected.map(([reason, rows]) => (
            <tr key={reason}>
              <td>
                <span class="badge error">{reason}</span>
              </td>
              <td class="wide">{meaningOf(reason)}</td>
              <td>{count(rows)}</td>
              <td>
                <progress max={node.in || 1} value={rows} /> {((100 * rows) / (node.in || rows)).toFixed(1)}%
              </td>
            </tr>
          ))}
        </Table>
      )}
      {invalid.length > 0 && (
        <Table head={[t("Met a value of the wrong type, or a division by zero"), t("Rows")]}>
          {invalid.map(([expression, rows]) => (
            <tr key={expression}>
              <td class="wide">
                <code>{expression}</code>
              </td>
              <td>{count(rows)}</td>
            </tr>
          ))}
        </Table>
      )}
      {node.query && <p class="footnote">{t("The tap shows each rejected row with its error, as it happens.")}</p>}
    </>
  );
}
