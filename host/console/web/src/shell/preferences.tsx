import { token } from "../api/token";
import { language, t } from "../i18n";
import { savedStore } from "../lib/store";
import { Icon } from "../ui/icon";
import { readings } from "./readings";

/** "light", "dark", or "system" to follow the device. */
export const theme = savedStore("localStorage", "weir.theme", "system");

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = system === "dark" ? "light" : "dark";
  theme.set(theme.value === other ? "system" : other);
}

function signOut() {
  token.set("");
  readings.set([]);
}

export function Preferences({ isSignedOut }: { isSignedOut?: boolean }) {
  const isChinese = language.value === "zh";
  return (
    <div class="preferences">
      <button type="button" class="quiet" lang={isChinese ? "en" : "zh-CN"} onClick={() => language.set(isChinese ? "en" : "zh")}>
        {isChinese ? "English" : "中文"}
      </button>
      <button type="button" class="quiet" title={t("Light or dark")} aria-label={t("Light or dark")} onClick={switchTheme}>
        <Icon name="contrast" />
      </button>
      {token.value && !isSignedOut && (
        <button type="button" class="quiet" title={t("Sign out")} aria-label={t("Sign out")} onClick={signOut}>
          <Icon name="leave" />
        </button>
      )}
    </div>
  );
}
