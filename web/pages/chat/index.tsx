export { Pending as default } from "../../components/page";
