import type { ComponentChildren } from "preact";
import type { ChainStatus } from "../api/types";
import { t } from "../i18n";
import { healthOf } from "../ui/health";
import { Icon } from "../ui/icon";
import { Preferences } from "./preferences";
import { href, type Route } from "./route";

export function Navigation({ here, chains }: { here: Route; chains: ChainStatus[] }) {
  const item = (parts: string[], children: ComponentChildren) => {
    const isHere = here.parts.slice(0, 2).join("/") === parts.join("/");
    return (
      <a key={href(parts)} href={href(parts)} aria-current={isHere ? "page" : undefined}>
        {children}
      </a>
    );
  };
  return (
    <nav class="navigation">
      <div class="brand">
        <img src="icon.svg" alt="" />
        Weir
      </div>
      {item(
        [],
        <>
          <Icon name="overview" />
          {t("Overview")}
        </>,
      )}
      {item(
        ["playground"],
        <>
          <Icon name="flask" />
          {t("Playground")}
        </>,
      )}
      {item(
        ["new"],
        <>
          <Icon name="plus" />
          {t("New rule")}
        </>,
      )}
      <div class="navigation-chains">
        {chains.length > 0 && <h2>{t("Chains")}</h2>}
        {chains.map((chain) =>
          item(
            ["chains", chain.id],
            <>
              <i class={`dot ${healthOf(chain).tone}`} title={healthOf(chain).label} />
              <span class="clip">{chain.id}</span>
            </>,
          ),
        )}
      </div>
      <Preferences />
    </nav>
  );
}
