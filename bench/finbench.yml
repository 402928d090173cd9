# LDBC FinBench's example snapshot. Trellis infers this same mapping from the folder alone.
format_version: 1
folder: ../../shared/data/graphs/finbench
# 173 ownership rows name an owner who is in neither Person.csv nor Company.csv.
missing_nodes: create
nodes:
  - {file: Account.csv, label: Account, id: accountId}
  - {file: Company.csv, label: Company, id: companyId}
  - {file: Loan.csv, label: Loan, id: loanId}
  - {file: Medium.csv, label: Medium, id: mediumId}
  - {file: Person.csv, label: Person, id: personId}
relationships:
  - file: AccountRepayLoan.csv
    type: repay
    from: {label: Account, column: accountId}
    to: {label: Loan, column: loanId}
  - file: AccountTransferAccount.csv
    type: transfer
    from: {label: Account, column: fromId}
    to: {label: Account, column: toId}
  - file: AccountWithdrawAccount.csv
    type: withdraw
    from: {label: Account, column: fromId}
    to: {label: Account, column: toId}
  - file: CompanyApplyLoan.csv
    type: apply
    from: {label: Company, column: companyId}
    to: {label: Loan, column: loanId}
  - file: CompanyGuaranteeCompany.csv
    type: guarantee
    from: {label: Company, column: fromId}
    to: {label: Company, column: toId}
  - file: CompanyInvestCompany.csv
    type: invest
    from: {label: Company, column: investorId}
    to: {label: Company, column: companyId}
  - file: CompanyOwnAccount.csv
    type: own
    from: {label: Company, column: companyId}
    to: {label: Account, column: accountId}
  - file: LoanDepositAccount.csv
    type: deposit
    from: {label: Loan, column: loanId}
    to: {label: Account, column: accountId}
  - file: MediumSignInAccount.csv
    type: signIn
    from: {label: Medium, column: mediumId}
    to: {label: Account, column: accountId}
  - file: PersonApplyLoan.csv
    type: apply
    from: {label: Person, column: personId}
    to: {label: Loan, column: loanId}
  - file: PersonGuaranteePerson.csv
    type: guarantee
    from: {label: Person, column: fromId}
    to: {label: Person, column: toId}
  - file: PersonInvestCompany.csv
    type: invest
    from: {label: Person, column: investorId}
    to: {label: Company, column: companyId}
  - file: PersonOwnAccount.csv
    type: own
    from: {label: Person, column: personId}
    to: {label: Account, column: accountId}
