// `exportserde verify`: prints every finding, as text or JSON.
#include <exportserde/verify/options.hpp>
#include <iostream>
#include <stdexcept>

#include "advice.hpp"
#include "files.hpp"

namespace cli {
namespace {

es::Report report_on(const VerifyArguments& arguments) {
  es::VerifyOptions options{
      .untrusted = arguments.untrusted, .limits = arguments.input.limits, .progress = terminal_progress("checking")};
  try {
    for (const std::string& signature : arguments.operators) options.signatures.add(signature);
  } catch (const es::Error& error) {
    throw std::invalid_argument(error.what());
  }
  es::Report report = verify_file(arguments.input, options);
  for (es::Finding& finding : report.findings) finding.message = with_flags(finding.message);
  return report;
}

es::Json report_json(const es::Report& report) {
  es::Json::List findings;
  for (const es::Finding& finding : report.findings) {
    findings.emplace_back(es::Json::Object{{"code", finding.code},
                                           {"severity", to_string(finding.severity)},
                                           {"path", es::printable(finding.path)},
                                           {"message", es::printable(finding.message)}});
  }
  return es::Json::Object{{"ok", report.ok()}, {"findings", findings}};
}

}  // namespace

int verify(const VerifyArguments& arguments) {
  Paths({arguments.input.path}).prints();
  const es::Report report = report_on(arguments);
  if (arguments.json) {
    std::cout << es::to_json(report_json(report)) << '\n';
  } else {
    for (const es::Finding& finding : report.findings) std::cout << to_string(finding) << '\n';
    std::cout << es::printable(arguments.input.path) << (report.ok() ? ": ok\n" : ": FAILED\n");
  }
  return report.ok() ? success : bad_file;
}

}  // namespace cli
