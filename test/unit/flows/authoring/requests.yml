# Everyday requests, model-written and model-labelled, each with the special steps that it needs.
# A step after `?` is one that would do no harm. Many use a step's word in another sense.
Extract the batch number from a label: "?parameter-extractor"
Tell me which bank branch is nearest to the address in this email:
Write release notes from the commits on a git branch:
Draft a letter of intent from a term sheet:
Suggest a scenic cycling route between two towns:
Explain what this for loop does to a beginner:
Write a retrospective for the last iteration from the team's notes:
Scale a cookie recipe to a batch of 60:
Score an essay, and give a mark for each criterion:
Translate a menu, keeping one line for each dish:
Write a polite note that keeps the client in the loop:
Explain how low wages raise debt, which in turn lowers spending:
Describe the bar chart in this screenshot:
Say what is misleading about a pie chart that I paste:
Create alt text describing images on a product page:
Generate hashtags to go with a photo:
Write an email template for overdue invoices:
Suggest search engine keywords for a bakery's home page:
Explain why online search ads cost more in December:
Review a Python function for bugs:
Explain a regular expression in plain words:
Write a bedtime story about a mermaid:
Shorten a product description. Do not search the web:
Turn a doctor's note into plain language:
Summarise a lease in five bullet points:
Rewrite a job advert so that it is more inclusive:
Name three risks in a project plan, and how to lower each:
Write a birthday poem. If it can rhyme, so much the better:
Give feedback on the intent and tone of a cover letter:
List the branches of government of a country:
Proofread a newsletter without changing its voice:
Make up a secret Santa rhyme for a colleague:
Convert an oven temperature of 180 degrees to gas marks:
Explain the retry logic in this log to a manager:
Summarise a chatbot transcript for the support lead:
写一份产品批次的质检说明:
解释这段循环代码的作用:
Go through the uploaded invoices one by one and total each: iteration ?code
For each paragraph of an article, write a one-line summary, then join them: iteration ?template-transform
Translate a list of slogans in bulk: iteration
Loop over the chapters and write quiz questions on them: iteration
Grade every uploaded essay separately: iteration
Write a reply to each of several reviews: iteration
逐个翻译上传的文件: iteration
Route a ticket to billing, sales or support, and answer as that team would: question-classifier
Detect the caller's intent and answer accordingly: question-classifier
Decide whether a message is spam or a real enquiry, and reply only to enquiries: question-classifier
Add a branch for refund requests: question-classifier
Complaints get an apology, while praise gets thanks: question-classifier
Sort mail into personal and work, and draft a reply in the fitting tone: question-classifier
先判断用户意图，再分别回答: question-classifier
If the amount is greater than 500 ask for approval, otherwise confirm the order: if-else
If the notes are empty, ask for them; otherwise summarise them: if-else
Warn me when the stock is below 10, and else say that all is well: if-else
Pull the name, date and total out of a receipt: parameter-extractor
Extract the fields sender and deadline from an email: parameter-extractor
Search the web for reviews of a laptop and summarise them: google-search
Look up today's exchange rate on Google and explain it: google-search
What is the latest news about a company?: google-search
Fetch the page at a URL and list its headings: http-request
Call GET https://api.weather.example/today and describe the weather: http-request
Post the summary to our Slack webhook: http-request
Plot monthly rainfall as a line chart: echarts
Make a pie chart of my spending: echarts
Visualise the votes for each party: echarts
Draw a cartoon picture of my cat from a description: text2image
Design a logo for a coffee shop: text2image
Generate a poster for a school play: text2image
Render a Mermaid diagram of a hiring process: mermaid-converter
Show the chapters of a book as a mind map: mermaid-converter
Find the phone numbers in a text with a regex: code
Count the words of an essay exactly: code
Work out the average of some marks: code
Sort a list of names and keep the first 3: list-operator
Answer from our knowledge base of HR policies: knowledge-retrieval
Answer staff questions from the company wiki: knowledge-retrieval
Lay out the name and price using a fixed template: template-transform
