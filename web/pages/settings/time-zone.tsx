import { TextInput, type TextInputProps } from "@mantine/core";
import { type ReactNode, useId } from "react";

const ZONES = Intl.supportedValuesOf("timeZone");

export function TimeZoneInput(props: TextInputProps): ReactNode {
  const list = useId();
  return (
    <>
      <TextInput label="Time zone" list={list} {...props} />
      <datalist id={list}>
        {ZONES.map((zone) => (
          <option key={zone}>{zone}</option>
        ))}
      </datalist>
    </>
  );
}
