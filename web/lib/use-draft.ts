import { useState } from "react";

/** State that outlives a reload of this tab. A component that changes `name` needs a new key. */
export function useDraft<T>(name: string, empty: T): [T, (value: T) => void] {
  const item = `butler.draft.${name}`;
  const [draft, setDraft] = useState(
    () => (JSON.parse(sessionStorage.getItem(item) ?? "null") ?? empty) as T,
  );
  return [
    draft,
    (value) => {
      setDraft(value);
      sessionStorage.setItem(item, JSON.stringify(value));
    },
  ];
}
