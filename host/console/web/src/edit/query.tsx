import { useEffect, useState } from "preact/hooks";
import { call } from "../api/client";
import type { Definition, Form, Part } from "../api/types";
import { t } from "../i18n";
import { stringify } from "../lib/json";
import { useAnswer } from "../lib/requests";
import { SqlEditor, SqlError } from "../sql/editor";
import { Icon } from "../ui/icon";
import { withKey } from "./definition";
import { Settings } from "./form";
import { fieldsOf, queryOf, simulatedSteps } from "./samples";

interface Props {
  draft: Definition;
  node: Part;
  forms: Form[];
  savedId?: string;
  onChange: (node: Part) => void;
  onFocus: () => void;
  onNeed: (type: string) => void;
}

/** The editor of a SQL node's query, with the node's other settings. */
export function QueryCard({ draft, node, forms, savedId, onChange, onFocus, onNeed }: Props) {
  const query = queryOf(node);
  const configuration = node.configuration ?? {};
  // A saved node keeps its type until its query is touched.
  const [isTouched, setTouched] = useState(savedId === undefined);
  const plan = useAnswer(stringify(query), (signal) => call("post", "/api/v1/weir/explain", { body: query, signal }), {
    delay: 250,
  });
  const known = useAnswer(savedId ?? null, (signal) =>
    call("get", "/api/v1/weir/chains/{id}/nodes/{node}/fields", { path: { id: savedId ?? "", node: node.id ?? "" }, signal }),
  );
  const needed = isTouched ? plan.value?.node : undefined;
  // onNeed is no dependency: it is made anew at each render, and causes one.
  useEffect(() => {
    if (needed) {
      onNeed(needed);
    }
  }, [needed]);

  const type = needed ?? node.type;
  const fields = known.value?.seen.length ? known.value.seen : fieldsOf(simulatedSteps(draft, node));
  const settings = forms.find((form) => form.type === type)?.fields?.filter((field) => field.name !== "sql");
  const setSql = (sql: string) => {
    setTouched(true);
    onChange({ ...node, configuration: withKey(configuration, "sql", sql) });
  };
  return (
    <section class="card" data-part={node.id} onFocusIn={onFocus}>
      <header class="card-head">
        <h2>
          <span class="role sql">
            <Icon name="sql" />
          </span>
          {t("Query")} <code class="muted">{node.id}</code>
        </h2>
        <code class="muted">{type}</code>
      </header>
      <SqlEditor sql={query.sql} onChange={setSql} fields={fields} error={plan.pending ? undefined : plan.error} />
      <SqlError error={plan.error} />
      {fields.length > 0 && (
        <p class="footnote chips">
          {t("Fields")}
          {[...new Set(fields.map((field) => field.name))].slice(0, 24).map((name) => (
            <code key={name}>{name}</code>
          ))}
        </p>
      )}
      {plan.value && !plan.error && (
        <details class="more">
          <summary>{t("Plan")}</summary>
          <pre>{plan.value.text}</pre>
        </details>
      )}
      <Settings
        fields={settings ?? []}
        value={configuration}
        leading={0}
        onChange={(changed) => onChange({ ...node, configuration: changed })}
      />
    </section>
  );
}
