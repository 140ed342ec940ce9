import { call } from "../api/client";
import type { Recipe } from "../api/types";
import { t } from "../i18n";
import { titleOf } from "../i18n/recipes";
import { useAnswer } from "../lib/requests";
import { changeSheet } from "./sheet";
import { writeTranscript } from "./transcript";

function open({ title, sql, steps, start, flush }: Recipe) {
  changeSheet({ sql: sql.trim(), dialect: undefined, rows: writeTranscript(steps), start, flush, recipe: title });
}

/** The cookbook's recipes, each a button. */
export function Recipes({ chosen }: { chosen: string | undefined }) {
  const recipes = useAnswer("recipes", (signal) => call("get", "/api/v1/weir/recipes", { signal })).value?.recipes ?? [];
  return (
    <section class="recipes" aria-label={t("Recipes")}>
      <h2>{t("Recipes")}</h2>
      <div>
        {recipes.map((recipe) => (
          <button key={recipe.title} type="button" aria-pressed={recipe.title === chosen} onClick={() => open(recipe)}>
            {titleOf(recipe)}
          </button>
        ))}
      </div>
    </section>
  );
}
