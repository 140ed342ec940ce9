export interface Tab<Id> {
  id: Id;
  label: string;
  badge?: number;
}

interface Props<Id> {
  tabs: Tab<Id>[];
  chosen: Id;
  onChoose: (id: Id) => void;
  /** Draws them as one small control, and not as the top of a panel. */
  compact?: boolean;
}

/** A row of tabs. It is one stop for the Tab key, and the arrow keys move within it. */
export function Tabs<Id extends string>({ tabs, chosen, onChoose, compact }: Props<Id>) {
  const move = (event: KeyboardEvent, from: number) => {
    const places: Record<string, number> = {
      ArrowLeft: from + tabs.length - 1,
      ArrowRight: from + 1,
      Home: 0,
      End: tabs.length - 1,
    };
    const place = places[event.key];
    if (place === undefined) {
      return;
    }
    event.preventDefault();
    const button = (event.currentTarget as HTMLElement).parentElement?.children[place % tabs.length] as HTMLElement;
    button.focus();
    button.click();
  };
  return (
    <div class={compact ? "segments" : "tabs"} role="tablist">
      {tabs.map((tab, i) => (
        <button
          key={tab.id}
          type="button"
          role="tab"
          aria-selected={tab.id === chosen}
          tabIndex={tab.id === chosen ? 0 : -1}
          onClick={() => onChoose(tab.id)}
          onKeyDown={(event) => move(event, i)}
        >
          {tab.label}
          {tab.badge ? <span class="badge warning">{tab.badge.toLocaleString()}</span> : null}
        </button>
      ))}
    </div>
  );
}
