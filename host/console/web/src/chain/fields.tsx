import { call } from "../api/client";
import { t } from "../i18n";
import { count } from "../lib/format";
import { useAnswer } from "../lib/requests";
import { Awaited, Empty } from "../ui/states";
import { Table } from "../ui/table";
import type { Place } from "./node";

// "stream" is the name of the only stream of most queries.
const nameOf = (field: { name: string; stream?: string }) =>
  field.stream && field.stream !== "stream" ? `${field.stream}: ${field.name}` : field.name;

export function Fields({ place }: { place: Place }) {
  const read = (signal: AbortSignal) => call("get", "/api/v1/weir/chains/{id}/nodes/{node}/fields", { path: place, signal });
  const { value, error } = useAnswer("fields", read, { every: 2000 });
  if (!value) {
    return <Awaited error={error} />;
  }
  if (value.seen.length === 0 && value.missing.length === 0) {
    return <Empty title={t("No row has arrived yet")} />;
  }
  return (
    <Table head={[t("Field"), t("Type"), t("Example")]}>
      {value.missing.map((field) => (
        <tr key={`missing ${nameOf(field)}`}>
          <td>
            <code>{nameOf(field)}</code>
          </td>
          <td>
            <span class="badge warning">{t("Never seen")}</span>
          </td>
          <td class="wide warning">
            {t("The query reads it, and {n} rows have lacked it.", { n: count(field.rows) })}{" "}
            {field.nearest && t("Did you mean {name}?", { name: field.nearest })}
          </td>
        </tr>
      ))}
      {value.seen.map((field) => (
        <tr key={nameOf(field)}>
          <td>
            <code>{nameOf(field)}</code>
          </td>
          <td class="muted">{field.types.join(" | ")}</td>
          <td class="wide">
            <code>{field.example}</code>
          </td>
        </tr>
      ))}
    </Table>
  );
}
