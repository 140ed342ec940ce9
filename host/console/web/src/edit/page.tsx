import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { call } from "../api/client";
import type { Definition, Forms, Overview } from "../api/types";
import { t } from "../i18n";
import { messageOf } from "../lib/format";
import { parse, stringify } from "../lib/json";
import { useAction, useAnswer } from "../lib/requests";
import { refresh } from "../shell/readings";
import { go, href, leaveWarning } from "../shell/route";
import { Awaited, Failure, Notice } from "../ui/states";
import { Tabs } from "../ui/tabs";
import { isDefinition, isSql, newRule, partsOf, unusedId, withTypes } from "./definition";
import { Parts } from "./parts";
import { TrialCard } from "./trial";
import { VerdictView } from "./verdict";

interface Props {
  overview: Overview;
  query: URLSearchParams;
  /** The chain to edit. Without it, a new one is made. */
  id?: string;
}

export function EditPage(props: Props) {
  const { id, overview, query } = props;
  const { value, error } = useAnswer("start", async (signal) => {
    const forms = (await call("get", "/api/v1/components", { signal })) as Forms;
    if (id !== undefined) {
      return { forms, saved: (await call("get", "/api/v1/rules/{id}", { path: { id }, signal })) as Definition };
    }
    const taken = overview.chains.map((chain) => chain.id);
    return { forms, saved: newRule(unusedId("rule", taken), query.get("sql") ?? undefined, query.get("dialect")) };
  });
  return value ? <Editor {...props} {...value} /> : <Awaited error={error} />;
}

function Editor({ overview, query, id, forms, saved }: Props & { forms: Forms; saved: Definition }) {
  const [original] = useState(saved);
  const [draft, setDraft] = useState(saved);
  const [neededTypes, setNeededTypes] = useState<Record<string, string>>({});
  // While the JSON is being edited, it is the definition.
  const [json, setJson] = useState(isDefinition(saved) ? undefined : stringify(saved, 2));
  const [focused, setFocused] = useState(query.get("node"));
  const form = useRef<HTMLFormElement>(null);
  const lastRead = useRef(stringify(original));
  const saving = useAction();

  const { definition, fault } =
    json === undefined ? { definition: withTypes(draft, neededTypes), fault: undefined } : readJson(json);
  const text = stringify(definition);
  const chainId = id ?? String(definition?.ruleChain.id ?? "");
  const isTaken = id === undefined && !saving.busy && overview.chains.some((chain) => chain.id === chainId);
  const obstacle =
    fault ??
    (chainId === "" ? t("The chain needs an id.") : undefined) ??
    (isTaken ? t("Another chain has the id {id}.", { id: chainId }) : undefined);
  const verdict = useAnswer(
    obstacle ? null : text,
    (signal) => call("post", "/api/v1/weir/chains/{id}/check", { path: { id: chainId }, body: definition, signal }),
    { delay: 400 },
  );
  const canSave = !verdict.pending && !verdict.error && verdict.value?.errors.length === 0 && !saving.busy;

  const isChanged = text !== stringify(original);
  const warning = isChanged ? t("Leave without saving your changes?") : "";
  useLayoutEffect(() => {
    leaveWarning.set(warning);
    return () => leaveWarning.set("");
  }, [warning]);

  const save = async () => {
    if (!form.current?.reportValidity()) {
      return;
    }
    if (id !== undefined) {
      const before = lastRead.current;
      lastRead.current = stringify(await call("get", "/api/v1/rules/{id}", { path: { id } }));
      if (lastRead.current !== before) {
        throw new Error(t("The chain has been changed since you opened it. Save again to replace that change."));
      }
    }
    await call("post", "/api/v1/rules/{id}", { path: { id: chainId }, body: definition });
    await refresh();
    leaveWarning.set("");
    go(href(["chains", chainId], focused ? { node: focused } : {}));
  };
  const switchTo = (mode: "forms" | "json") => {
    if (definition && form.current?.reportValidity()) {
      setDraft(definition);
      setNeededTypes({});
      setJson(mode === "json" ? stringify(definition, 2) : undefined);
    }
  };
  const queries = definition ? partsOf(definition, "nodes").filter(isSql) : [];
  const tried = queries.find((node) => node.id === focused) ?? queries[0];

  return (
    <>
      <header class="page-head">
        <h1>{id === undefined ? t("New rule") : t("Edit {id}", { id })}</h1>
        <Tabs
          compact
          tabs={[
            { id: "forms", label: t("Forms") },
            { id: "json", label: "JSON" },
          ]}
          chosen={json === undefined ? "forms" : "json"}
          onChoose={switchTo}
        />
      </header>
      <div class="edit">
        <form ref={form} class="stack" onSubmit={(event) => event.preventDefault()}>
          {json === undefined ? (
            <Parts
              draft={draft}
              onChange={setDraft}
              forms={forms}
              savedId={id}
              onFocus={setFocused}
              onNeed={(node, type) => setNeededTypes((types) => ({ ...types, [node]: type }))}
            />
          ) : (
            <textarea
              class="card json"
              name="json"
              aria-label="JSON"
              spellcheck={false}
              value={json}
              onInput={(e) => setJson(e.currentTarget.value)}
            />
          )}
        </form>
        <aside class="stack">
          {definition && tried && <TrialCard key={tried.id} definition={definition} node={tried} savedId={id} />}
          <section class="card verdict" aria-busy={verdict.pending}>
            <header class="card-head">
              <h2>{t("Before you save")}</h2>
              {verdict.pending && <i class="spinner" />}
            </header>
            {obstacle ? <Notice tone="error">{obstacle}</Notice> : <VerdictView verdict={verdict} isNew={id === undefined} />}
            <Failure error={saving.error} />
            <footer class="card-foot end">
              <a class="button" href={href(id === undefined ? [] : ["chains", id])}>
                {t("Cancel")}
              </a>
              <button type="button" class="primary" disabled={!canSave} onClick={() => saving.run(save)}>
                {t("Save")}
              </button>
            </footer>
          </section>
        </aside>
      </div>
    </>
  );
}

function readJson(text: string): { definition?: Definition; fault?: string } {
  try {
    const value = parse(text);
    return isDefinition(value)
      ? { definition: value }
      : { fault: t("A chain needs ruleChain and metadata, and each of its nodes needs a type.") };
  } catch (error) {
    return { fault: `${t("This is not JSON.")} ${messageOf(error)}` };
  }
}
