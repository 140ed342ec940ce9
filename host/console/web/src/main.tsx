import "uplot/dist/uPlot.min.css";
import "./styles/index.css";
import { render } from "preact";
import { takeTokenFromAddress } from "./api/token";
import { App } from "./shell/app";
import { followAddress } from "./shell/route";

takeTokenFromAddress();
addEventListener("hashchange", takeTokenFromAddress);
followAddress();
render(<App />, document.body);
