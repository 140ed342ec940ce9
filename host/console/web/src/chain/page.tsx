import { call } from "../api/client";
import type { ChainStatus, Problem } from "../api/types";
import { t } from "../i18n";
import { sentenceOf } from "../i18n/problems";
import { useAction } from "../lib/requests";
import { refresh } from "../shell/readings";
import { go, href, replace } from "../shell/route";
import { ConfirmButton } from "../ui/confirm";
import { Health } from "../ui/health";
import { Icon } from "../ui/icon";
import { Failure, Message, Notice } from "../ui/states";
import { Graph } from "./graph";
import { keyOf } from "./layout";
import { NodePanel, type View } from "./node";

/** The view of a node that says more about each kind of problem. */
const views: Partial<Record<Problem["kind"], View>> = {
  dead_letters: "letters",
  missing_field: "fields",
  invalid_values: "rejections",
  rejections: "rejections",
};

export function ChainPage({ chain, query }: { chain: ChainStatus; query: URLSearchParams }) {
  const { id, nodes } = chain;
  const node = nodes.find((n) => keyOf(n) === query.get("node")) ?? nodes.find((n) => n.role === "sql") ?? nodes[0];
  const view = query.get("view") ?? "rows";
  const show = (key: string, chosen: string) => replace(href(["chains", id], { node: key, view: chosen }));
  const switching = useAction();
  const isDisabled = chain.state === "disabled";
  const toggle = async () => {
    await call("post", "/api/v1/rules/{id}/operate/{operation}", { path: { id, operation: isDisabled ? "start" : "stop" } });
    await refresh();
  };
  const remove = async () => {
    await call("delete", "/api/v1/rules/{id}", { path: { id } });
    go("#/");
    await refresh();
  };
  return (
    <>
      <header class="page-head">
        <div class="row">
          <h1>{chain.name || id}</h1>
          <Health chain={chain} />
        </div>
        <div class="row">
          <button type="button" disabled={switching.busy} onClick={() => switching.run(toggle)}>
            <Icon name={isDisabled ? "play" : "pause"} />
            {isDisabled ? t("Enable") : t("Disable")}
          </button>
          <ConfirmButton
            question={t("Delete the chain {id}?", { id })}
            consequence={t("Its state, its backlog and its dead letters go with it. This cannot be undone.")}
            verb={t("Delete")}
            action={remove}
          >
            <Icon name="trash" />
            {t("Delete")}
          </ConfirmButton>
          <a class="button primary" href={href(["chains", id, "edit"], node?.role === "sql" ? { node: node.id } : {})}>
            <Icon name="pencil" />
            {t("Edit")}
          </a>
        </div>
      </header>
      <Failure error={switching.error} />
      {chain.problems.map((problem) => {
        const detail = views[problem.kind];
        const about = nodes.find((n) => n.id === problem.node && n.role === "sql");
        return (
          <Notice key={`${problem.kind} ${problem.node} ${problem.subject}`} tone={problem.severity}>
            <Message text={sentenceOf(problem)} />{" "}
            {detail && about && <a href={href(["chains", id], { node: about.id, view: detail })}>{t("Show")}</a>}
          </Notice>
        );
      })}
      {node && <Graph chain={chain} chosen={node} onChoose={(next) => show(keyOf(next), view)} />}
      {node && <NodePanel key={keyOf(node)} chain={chain} node={node} view={view} onView={(next) => show(keyOf(node), next)} />}
    </>
  );
}
