import { useLayoutEffect, useRef } from "preact/hooks";
import { link } from "../api/client";
import { token } from "../api/token";
import type { Overview } from "../api/types";
import { ChainPage } from "../chain/page";
import { EditPage } from "../edit/page";
import { language, t } from "../i18n";
import { clock } from "../lib/format";
import { useAnswer } from "../lib/requests";
import { useStore } from "../lib/store";
import { OverviewPage } from "../overview/page";
import { PlaygroundPage } from "../playground/page";
import { Empty, Loading, Notice } from "../ui/states";
import { Navigation } from "./navigation";
import { theme } from "./preferences";
import { readings, refresh } from "./readings";
import { type Route, route } from "./route";
import { SignIn } from "./signin";

export function App() {
  const state = useStore(link);
  const here = useStore(route);
  const overview = useStore(readings).at(-1);
  const signedInAs = useStore(token);
  const tongue = useStore(language);
  const colours = useStore(theme);
  const main = useRef<HTMLElement>(null);
  const { error } = useAnswer(`as ${signedInAs}`, refresh, state === "refused" ? {} : { every: 1000 });

  useLayoutEffect(() => {
    document.documentElement.lang = tongue === "zh" ? "zh-CN" : "en";
    document.documentElement.dataset.theme = colours;
  }, [tongue, colours]);

  // A new page starts at its top, and the keyboard goes on from there.
  const page = here.parts.join("/");
  useLayoutEffect(() => {
    document.title = [page.split("/")[1], "Weir"].filter(Boolean).join(" · ");
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [page]);

  if (state === "refused") {
    return <SignIn />;
  }
  return (
    <div class="shell" data-link={state}>
      <Navigation here={here} chains={overview?.chains ?? []} />
      <main ref={main} tabIndex={-1}>
        {state === "cut" && (
          <div class="cut-off">
            <Notice tone="error">
              <strong>{t("Cut off from the server.")}</strong> {t("The console keeps trying.")}{" "}
              {overview && t("What you see is from {time}.", { time: clock(overview.time) })}
            </Notice>
          </div>
        )}
        {state === "up" && error && <Notice tone="error">{error.message}</Notice>}
        {overview ? <Page key={page} here={here} overview={overview} /> : !error && <Loading />}
      </main>
    </div>
  );
}

function Page({ here, overview }: { here: Route; overview: Overview }) {
  const [section, id, action] = here.parts;
  const chain = overview.chains.find((c) => c.id === id);
  if (section === undefined) {
    return <OverviewPage overview={overview} />;
  }
  if (section === "playground") {
    return <PlaygroundPage query={here.query} />;
  }
  if (section === "new") {
    return <EditPage overview={overview} query={here.query} />;
  }
  if (section === "chains" && chain && action === "edit") {
    return <EditPage overview={overview} query={here.query} id={chain.id} />;
  }
  if (section === "chains" && chain) {
    return <ChainPage chain={chain} query={here.query} />;
  }
  return (
    <Empty title={t("There is no such chain or page")}>
      <a href="#/">{t("Overview")}</a>
    </Empty>
  );
}
