import { useState } from "preact/hooks";
import type { Definition, Forms, Part } from "../api/types";
import { t } from "../i18n";
import { Icon } from "../ui/icon";
import { addSink, addSource, isSink, isSql, type List, partsOf, withId, withoutPart, withPart } from "./definition";
import { Labelled } from "./input";
import { PartCard } from "./part";
import { QueryCard } from "./query";

interface Props {
  draft: Definition;
  onChange: (draft: Definition) => void;
  forms: Forms;
  savedId?: string;
  /** Called with the id of the SQL node that the reader works on. */
  onFocus: (node: string) => void;
  /** Called with the type of node that a changed query needs. */
  onNeed: (node: string, type: string) => void;
}

/** Shows a card for the chain, and one for each of its sources, queries, other nodes and sinks. */
export function Parts({ draft, onChange, forms, savedId, onFocus, onNeed }: Props) {
  // Cards are keyed by their places, which a removal shifts.
  const [removals, setRemovals] = useState(0);
  const nodes = partsOf(draft, "nodes");
  const sinkForms = forms.nodes.filter((form) => isSink(form.type));
  const feeder = nodes.findLast(isSql) ?? nodes.findLast((node) => !isSink(node.type));
  const firstSink = sinkForms.find((form) => form.type === "x/streamToFile") ?? sinkForms[0];

  const card = (list: List, part: Part, index: number) => {
    const key = `${list} ${index} ${removals}`;
    const change = (changed: Part) => onChange(withPart(draft, list, index, changed));
    const remove = () => {
      setRemovals(removals + 1);
      onChange(withoutPart(draft, list, index));
    };
    if (list === "endpoints") {
      return <PartCard key={key} kind="source" part={part} forms={forms.endpoints} onChange={change} onRemove={remove} />;
    }
    if (isSink(part.type)) {
      const feeders = (draft.metadata.connections ?? []).filter((c) => c.toId === part.id).map((c) => c.fromId);
      return (
        <PartCard key={key} kind="sink" part={part} forms={sinkForms} feeders={feeders} onChange={change} onRemove={remove} />
      );
    }
    if (!isSql(part)) {
      return <PartCard key={key} kind="other" part={part} forms={forms.nodes} onChange={change} />;
    }
    const id = part.id ?? "";
    return (
      <QueryCard
        key={key}
        draft={draft}
        node={part}
        forms={forms.nodes}
        savedId={savedId}
        onChange={change}
        onFocus={() => onFocus(id)}
        onNeed={(type) => onNeed(id, type)}
      />
    );
  };

  return (
    <>
      <section class="card padded fields">
        <Labelled label={t("Id")} required>
          <input
            name="id"
            required
            disabled={savedId !== undefined}
            value={draft.ruleChain.id ?? ""}
            onInput={(e) => onChange(withId(draft, e.currentTarget.value))}
          />
        </Labelled>
        <Labelled label={t("Name")}>
          <input
            name="name"
            placeholder={t("What the rule is for")}
            value={draft.ruleChain.name ?? ""}
            onInput={(e) => onChange({ ...draft, ruleChain: { ...draft.ruleChain, name: e.currentTarget.value } })}
          />
        </Labelled>
      </section>
      {partsOf(draft, "endpoints").map((part, index) => card("endpoints", part, index))}
      {nodes.map((part, index) => card("nodes", part, index))}
      <div class="row">
        <button type="button" disabled={nodes.length === 0} onClick={() => onChange(addSource(draft))}>
          <Icon name="plus" />
          {t("Add a source")}
        </button>
        {feeder && firstSink && (
          <button type="button" onClick={() => onChange(addSink(draft, feeder, firstSink.type))}>
            <Icon name="plus" />
            {t("Add a sink")}
          </button>
        )}
        {!nodes.some((node) => isSink(node.type)) && (
          <span class="muted">{t("A rule runs without a sink too, and you can watch its results here.")}</span>
        )}
      </div>
    </>
  );
}
