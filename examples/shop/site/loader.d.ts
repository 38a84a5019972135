export * from "../../../internal/clients/webclient/loader.js";
