import { Textarea, TextInput } from "@mantine/core";
import { useDebouncedValue, useInputState } from "@mantine/hooks";
import { IconSearch } from "@tabler/icons-react";
import { type ReactNode, useState } from "react";
import type { Memory } from "../../../domain/contracts/memory";
import { FormDialog } from "../../components/form";
import { Listing } from "../../components/listing";
import { useSave } from "../../lib/api";
import { given, useFields } from "../../lib/use-fields";
import { Row, Section } from "./parts";

export function Memories(): ReactNode {
  const [search, setSearch] = useInputState("");
  const [query] = useDebouncedValue(search, 200);
  const [form, setForm] = useState<{ memory?: Memory }>();
  return (
    <Section
      title="Memories"
      about="What the Butler remembers about you from one session to the next."
      add={{ label: "Add memory", onClick: () => setForm({}) }}
    >
      <TextInput
        type="search"
        aria-label="Search memories"
        placeholder="Search"
        leftSection={<IconSearch size={16} />}
        value={search}
        onChange={setSearch}
      />
      <Listing<Memory>
        path={`/memories?${new URLSearchParams({ q: query })}`}
        empty={
          query ? "No memory matches." : "Nothing yet. Ask the Butler to remember something, or add it here."
        }
      >
        {(memory) => (
          <Row
            key={memory.id}
            name={memory.key}
            detail={memory.text}
            onEdit={() => setForm({ memory })}
            deletion={{ path: `/memories/${memory.id}`, consequence: `The Butler forgets: ${memory.text}` }}
          />
        )}
      </Listing>
      {form && <MemoryForm memory={form.memory} onClose={() => setForm(undefined)} />}
    </Section>
  );
}

function MemoryForm({ memory, onClose }: { memory?: Memory; onClose: () => void }): ReactNode {
  const send = useSave<Partial<Pick<Memory, "key" | "text">>>("/memories", memory?.id);
  const { values, bind } = useFields({ text: memory?.text ?? "", key: "" }, send);
  return (
    <FormDialog
      title={memory ? `Edit ${memory.key}` : "Add a memory"}
      send={send}
      body={{ text: values.text, key: given(values.key) }}
      onClose={onClose}
    >
      <Textarea label="Fact" data-autofocus rows={3} {...bind("text")} />
      {!memory && (
        <TextInput
          label="Key"
          description="Optional, such as diet. It replaces a fact with the same key."
          {...bind("key")}
        />
      )}
    </FormDialog>
  );
}
