import type { Form, Part, Router } from "../api/types";
import { t } from "../i18n";
import { Icon } from "../ui/icon";
import { Settings } from "./form";
import { JsonInput, Labelled } from "./input";
import { textOfField, textOfForm } from "./texts";

interface Props {
  kind: "source" | "sink" | "other";
  part: Part;
  /** The types that the part may have. */
  forms: Form[];
  /** The ids of the nodes that lead to it. */
  feeders?: string[];
  onChange: (part: Part) => void;
  onRemove?: () => void;
}

/** What a part starts with when it is given a type. A new rule's table is seldom there yet. */
const firstSettings: Record<string, Part["configuration"]> = { "x/streamToSql": { createTable: true } };

const isOurs = (form: Form) => form.type.includes("/stream");

/** The form of a source, a sink or another node that is not SQL. */
export function PartCard({ kind, part, forms, feeders = [], onChange, onRemove }: Props) {
  const form = forms.find((f) => f.type === part.type);
  const title = { source: t("Source"), sink: t("Sink"), other: t("Node") }[kind];
  const retype = (type: string) => {
    const path = forms.find((f) => f.type === type)?.router?.hide ? "*" : "";
    onChange({
      ...part,
      type,
      configuration: firstSettings[type] ?? {},
      routers: part.routers?.map((router) => withPath(router, path)),
    });
  };
  const options = (group: Form[]) =>
    group.map((f) => (
      <option key={f.type} value={f.type}>
        {isOurs(f) ? textOfForm(f).label : f.type}
      </option>
    ));
  const path = textOfField(form?.router?.from?.path ?? { name: t("Path"), type: "string" });
  return (
    <section class="card" data-part={part.id}>
      <header class="card-head">
        <h2>
          <span class={`role ${kind}`}>
            <Icon name={kind} />
          </span>
          {title} <code class="muted">{feeders.length > 0 ? `${feeders.join(", ")} → ${part.id}` : part.id}</code>
        </h2>
        <div class="row">
          {kind === "other" ? (
            <code class="muted">{part.type}</code>
          ) : (
            <select aria-label={t("Type")} value={part.type} onChange={(e) => retype(e.currentTarget.value)}>
              {!form && <option value={part.type}>{part.type}</option>}
              <optgroup label="Weir">{options(forms.filter(isOurs))}</optgroup>
              <optgroup label="RuleGo">{options(forms.filter((f) => !isOurs(f)))}</optgroup>
            </select>
          )}
          {onRemove && (
            <button type="button" class="quiet" title={t("Remove")} aria-label={t("Remove")} onClick={onRemove}>
              <Icon name="trash" />
            </button>
          )}
        </div>
      </header>
      {form?.desc && <p class="description">{textOfForm(form).desc}</p>}
      {form ? (
        <Settings
          key={part.type}
          fields={form.fields ?? []}
          value={part.configuration ?? {}}
          leading={3}
          onChange={(configuration) => onChange({ ...part, configuration })}
        >
          {!form.router?.hide &&
            part.routers?.map((router, i, routers) => (
              <Labelled key={i} label={path.label} help={routers.length > 1 ? `→ ${router.to?.path}` : path.desc} required>
                <input
                  name="from"
                  value={router.from?.path ?? ""}
                  onInput={(e) => onChange({ ...part, routers: routers.with(i, withPath(router, e.currentTarget.value)) })}
                />
              </Labelled>
            ))}
        </Settings>
      ) : (
        <div class="padded">
          <Labelled label={t("Configuration")} help={t("The server has no form for this type.")}>
            <JsonInput
              name="configuration"
              value={part.configuration}
              onChange={(value) => onChange({ ...part, configuration: value as Part["configuration"] })}
            />
          </Labelled>
        </div>
      )}
    </section>
  );
}

function withPath(router: Router, path: string): Router {
  return { ...router, from: { ...router.from, path } };
}
