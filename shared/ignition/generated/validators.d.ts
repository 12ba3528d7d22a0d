/** The ajv validators that `npm run generate` compiles from the field tables. They check types only. */

export interface Validator {
  (data: unknown): boolean;
  errors?: { instancePath: string }[] | null;
}

export const validateSpec2: Validator;
export const validateSpec3: Validator;
export const validateMachineConfigSpec: Validator;
