import { type SetStateAction, useRef, useState } from "react";

/** State that outlives a reload of this tab. A component that changes `name` needs a new key. */
export function useDraft<T>(name: string, empty: T): [T, (change: SetStateAction<T>) => void] {
  const item = `butler.draft.${name}`;
  const [draft, setDraft] = useState(
    () => (JSON.parse(sessionStorage.getItem(item) ?? "null") ?? empty) as T,
  );
  // Stored at once and not in an effect, as a request may finish after its component has gone.
  const latest = useRef(draft);
  return [
    draft,
    (change) => {
      latest.current = change instanceof Function ? change(latest.current) : change;
      setDraft(latest.current);
      sessionStorage.setItem(item, JSON.stringify(latest.current));
    },
  ];
}
