import type { ChainStatus, Overview } from "../api/types";
import { t } from "../i18n";
import { sentenceOf } from "../i18n/problems";
import { bytes, count, rate, sum, withPlainNodeName } from "../lib/format";
import { entered, left, ratesOf } from "../shell/readings";
import { href } from "../shell/route";
import { Figure, Sparkline } from "../ui/figures";
import { Health, healthOf } from "../ui/health";
import { Icon } from "../ui/icon";
import { Empty } from "../ui/states";

const backlogOf = (chain: ChainStatus) => sum(chain.nodes.map((node) => node.query?.backlogRows));
const stateOf = (chain: ChainStatus) => sum(chain.nodes.map((node) => node.query?.stateBytes));
const urgencyOf = (chain: ChainStatus) => ["error", "warning", "good", "idle"].indexOf(healthOf(chain).tone);

export function OverviewPage({ overview }: { overview: Overview }) {
  const chains = overview.chains.toSorted((a, b) => urgencyOf(a) - urgencyOf(b) || a.id.localeCompare(b.id));
  const newRule = (
    <a class="button primary" href="#/new">
      <Icon name="plus" />
      {t("New rule")}
    </a>
  );
  return (
    <>
      <header class="page-head">
        <h1>{t("Overview")}</h1>
        {chains.length > 0 && newRule}
      </header>
      {chains.length === 0 ? (
        <section class="card">
          <Empty title={t("No chain yet")}>
            <p>
              {t(
                "A rule reads from a source, runs a query and writes to a sink. Start with simulated devices: they need no set-up.",
              )}
            </p>
            <div class="row">
              {newRule}
              <a class="button" href="#/playground">
                {t("Try SQL in the playground")}
              </a>
            </div>
          </Empty>
        </section>
      ) : (
        <>
          <Totals overview={overview} />
          <section class="card scroll-sideways live">
            <table class="chains">
              <thead>
                <tr>
                  <th>{t("Chain")}</th>
                  <th>{t("Health")}</th>
                  <th class="optional" />
                  <th class="number">{t("In")}</th>
                  <th class="number">{t("Out")}</th>
                  <th class="number">{t("Backlog")}</th>
                  <th class="number">{t("State")}</th>
                </tr>
              </thead>
              <tbody>
                {chains.map((chain) => (
                  <ChainRow key={chain.id} chain={chain} />
                ))}
              </tbody>
            </table>
          </section>
        </>
      )}
    </>
  );
}

function Totals({ overview: { chains, memory } }: { overview: Overview }) {
  const running = chains.filter((chain) => chain.state === "running");
  const troubled = chains.filter((chain) => chain.problems.length > 0).length;
  const total = (counter: typeof entered) => rate(sum(running.map((chain) => ratesOf(chain.id, counter).at(-1))));
  return (
    <dl class="card figures large live">
      <Figure label={t("Running")} value={`${running.length} / ${chains.length}`}>
        {troubled > 0 ? t("{n} to look at", { n: troubled }) : t("Nothing is wrong")}
      </Figure>
      <Figure label={t("In")} value={total(entered)}>
        {t("{n} in all", { n: count(sum(chains.map(entered))) })}
      </Figure>
      <Figure label={t("Out")} value={total(left)}>
        {t("{n} in all", { n: count(sum(chains.map(left))) })}
      </Figure>
      <Figure label={t("Backlog")} value={count(sum(chains.map(backlogOf)))}>
        {t("Rows that wait for a sink")}
      </Figure>
      <Figure label={t("Memory")} value={bytes(memory.usedBytes)}>
        {memory.limitBytes ? t("of {limit}", { limit: bytes(memory.limitBytes) }) : t("The whole process")}
      </Figure>
    </dl>
  );
}

function ChainRow({ chain }: { chain: ChainStatus }) {
  const isRunning = chain.state === "running";
  const ratesIn = isRunning ? ratesOf(chain.id, entered) : [];
  const ratesOut = isRunning ? ratesOf(chain.id, left) : [];
  const [gravest, ...others] = chain.problems;
  return (
    <tr>
      <td class="wide">
        <a href={href(["chains", chain.id])}>{chain.name || chain.id}</a>
        {chain.name && chain.name !== chain.id && <code class="muted">{chain.id}</code>}
        {gravest && (
          <p class={gravest.severity}>
            {withPlainNodeName(sentenceOf(gravest)).split("\n")[0]}{" "}
            {others.length > 0 && <span class="muted">{t("And {n} more.", { n: others.length })}</span>}
          </p>
        )}
      </td>
      <td>
        <Health chain={chain} />
      </td>
      <td class="optional">
        <Sparkline values={ratesIn} />
      </td>
      <td class="number">{rate(ratesIn.at(-1))}</td>
      <td class="number">{rate(ratesOut.at(-1))}</td>
      <td class="number">{isRunning ? count(backlogOf(chain)) : "–"}</td>
      <td class="number">{isRunning ? bytes(stateOf(chain)) : "–"}</td>
    </tr>
  );
}
