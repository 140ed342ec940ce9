import type { ChainStatus } from "../api/types";
import { t } from "../i18n";

export function healthOf(chain: ChainStatus): { tone: string; label: string } {
  const gravest = chain.problems[0];
  if (chain.state === "disabled") {
    return { tone: "idle", label: t("Disabled") };
  }
  if (chain.state === "failed") {
    return { tone: "error", label: t("Failed") };
  }
  if (gravest) {
    return { tone: gravest.severity, label: gravest.severity === "error" ? t("Faulty") : t("Warning") };
  }
  return { tone: "good", label: t("Running") };
}

export function Health({ chain }: { chain: ChainStatus }) {
  const { tone, label } = healthOf(chain);
  return (
    <span class={`badge ${tone}`}>
      <i class="dot" />
      {label}
    </span>
  );
}
