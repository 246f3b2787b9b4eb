import { Alert, Badge, Button, TextInput } from "@mantine/core";
import { useInputState } from "@mantine/hooks";
import { type ReactNode, useState } from "react";
import type { Provider, ProviderTest } from "../../../domain/models/providers";
import { Listing } from "../../components/listing";
import { useIsAdmin, useSend } from "../../lib/api";
import { given } from "../../lib/use-fields";
import { Row, Section } from "./parts";
import { AddProvider, EditProvider } from "./provider-form";

const SOURCES: Record<Provider["source"], string | null> = {
  api: null,
  environment: "environment",
  settings: "butler.toml",
};
const ADVICE: Record<NonNullable<ProviderTest["problem"]>, string> = {
  apiKey: "Check the API key",
  baseUrl: "Check the base URL",
  model: "Check the model",
  other: "The test failed",
};

export function Providers(): ReactNode {
  const isAdmin = useIsAdmin();
  const [isAdding, setAdding] = useState(false);
  return (
    <Section
      title="Providers"
      about="Where the models run. Keys are stored encrypted, and never shown again."
      add={isAdmin && { label: "Add provider", onClick: () => setAdding(true) }}
    >
      <Listing<Provider>
        path="/providers"
        empty={`No provider yet, so the demo model answers. ${isAdmin ? "Add one" : "Ask an admin to add one"} for real answers.`}
      >
        {(provider) => <ProviderRow key={provider.name} provider={provider} isAdmin={isAdmin} />}
      </Listing>
      {isAdding && <AddProvider onClose={() => setAdding(false)} />}
    </Section>
  );
}

function ProviderRow({ provider, isAdmin }: { provider: Provider; isAdmin: boolean }): ReactNode {
  const { name, kind, source, baseUrl, hasKey, model } = provider;
  const mayChange = isAdmin && source === "api";
  const [isEditing, setEditing] = useState(false);
  const [testedModel, setTestedModel] = useInputState("");
  const test = useSend<{ model?: string }, ProviderTest>("POST", `/providers/${name}/test`);
  const run = (): void => test.mutate({ model: given(testedModel) });
  return (
    <Row
      name={name}
      badges={SOURCES[source] && <Badge variant="default">{SOURCES[source]}</Badge>}
      detail={[kind, baseUrl, model, kind !== "cli" && (hasKey ? "key set" : "no key")]
        .filter(Boolean)
        .join(" · ")}
      actions={
        isAdmin && (
          <Button variant="default" size="xs" loading={test.isPending} onClick={run}>
            Test
          </Button>
        )
      }
      onEdit={mayChange && (() => setEditing(true))}
      deletion={
        mayChange && { path: `/providers/${name}`, consequence: "Its stored key is deleted with it." }
      }
    >
      {(test.fieldError("model") || test.data?.problem === "model" || testedModel) && (
        <TextInput
          mt="sm"
          label="Model to test"
          value={testedModel}
          error={test.fieldError("model")}
          onChange={setTestedModel}
          onKeyDown={(event) => event.key === "Enter" && run()}
        />
      )}
      {test.error && !test.fieldError("model") && (
        <Alert mt="sm" color="red">
          {test.error.message}
        </Alert>
      )}
      {test.data && (
        <Alert
          mt="sm"
          color={test.data.ok ? "green" : "red"}
          title={test.data.ok ? "It works" : ADVICE[test.data.problem ?? "other"]}
        >
          {test.data.message}
        </Alert>
      )}
      {test.data?.warnings.map((warning) => (
        <Alert key={warning} mt="sm" color="yellow">
          {warning}
        </Alert>
      ))}
      {isEditing && (
        <EditProvider
          provider={provider}
          onClose={() => {
            setEditing(false);
            test.reset();
          }}
        />
      )}
    </Row>
  );
}
