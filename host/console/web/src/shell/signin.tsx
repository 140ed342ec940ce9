import { useState } from "preact/hooks";
import { token } from "../api/token";
import { t } from "../i18n";
import { useAction } from "../lib/requests";
import { Notice } from "../ui/states";
import { Preferences } from "./preferences";
import { refresh } from "./readings";

export function SignIn() {
  const [typed, setTyped] = useState("");
  const action = useAction();
  const submit = (event: Event) => {
    event.preventDefault();
    token.set(typed.trim());
    action.run(refresh);
  };
  return (
    <main class="sign-in">
      <form class="card padded stack" onSubmit={submit}>
        <img src="icon.svg" alt="" />
        <h1>{t("Sign in to Weir")}</h1>
        <p class="muted">
          {t(
            "Open the link that weir serve printed, or paste the token here. In RuleGo-Server, use your API key or access token.",
          )}
        </p>
        <label class="field">
          <span>{t("Token")}</span>
          <input
            name="token"
            type="password"
            required
            pattern="[ -~]+"
            autocomplete="current-password"
            value={typed}
            onInput={(e) => setTyped(e.currentTarget.value)}
          />
        </label>
        {token.value && !action.busy && <Notice tone="error">{t("The server did not accept that token.")}</Notice>}
        <button type="submit" class="primary" disabled={action.busy}>
          {t("Sign in")}
        </button>
      </form>
      <Preferences isSignedOut />
    </main>
  );
}
